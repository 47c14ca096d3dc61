/* Checks the classifier on this board, then pushes samples at a steady rate and prints each window's class. */
#include <old.h>

const unsigned long PERIOD = 20000; /* microseconds: set it to that of the training recordings */

/* Never inlined, so that its state and the self-test's are not on the stack together. */
static void __attribute__((noinline)) stream() {
  old_state state;
  old_reset(&state);
  for (unsigned long due = micros();; due += PERIOD) {
    while ((long)(micros() - due) < 0) yield();

    float sample[OLD_N_FEATURES] = {0};
    /* Replace these with your readings, in the units of the training data. No other channel is read. */
    sample[OLD_FEATURE_C0] = 0;

    int index = old_push_float(&state, sample);
    if (index != OLD_WAIT)
      Serial.println(index == OLD_NO_CLASS ? "no class" : old_class_name(index));
  }
}

void setup() {
  Serial.begin(9600);
  Serial.println(old_self_test_float() == 0 ? F("self-test passed") : F("self-test FAILED"));
}

void loop() {
  stream();
}
