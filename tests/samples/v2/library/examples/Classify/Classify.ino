/* Checks the classifier on this board, then classifies a row once a second. */
#include <old.h>

void setup() {
  Serial.begin(9600);
  Serial.println(old_self_test() == 0 ? F("self-test passed") : F("self-test FAILED"));
}

void loop() {
  float x[OLD_N_FEATURES];
  /* Replace these typical values with your readings, in the units of the training data. */
  x[OLD_FEATURE_C0] = OLD_CATEGORY_C0_4;
  x[OLD_FEATURE_C1] = OLD_CATEGORY_C1_UPPER_A;
  x[OLD_FEATURE_C2] = OLD_CATEGORY_C2_LOWER_A;

  int index = old_predict(x);
  Serial.println(index == OLD_NO_CLASS ? "no class" : old_class_name(index));
  delay(1000);
}
