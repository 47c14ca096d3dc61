/* Tells how a board is lying from its accelerometer's raw counts. */
#include "board.h"
#include "pose.h"

/* These stand in for the sensor: 1,024 counts are one g. */
static const int32_t readings[][POSE_N_FEATURES] = {
    {12, -40, 1015},
    {-35, 1002, 90},
    {1019, 60, -22},
    {48, 15, -1030},
};

int main(void)
{
    if (pose_self_test() != 0) {
        print("self-test failed\n");
        return 1;
    }
    for (unsigned i = 0; i < sizeof readings / sizeof readings[0]; i++) {
        print(pose_class_name(pose_predict_int(readings[i])));
        print("\n");
    }
    return 0;
}
