// Reads the matrices back out of a Winograd kernel, by transforming each unit vector.
#include SOURCE

void matrices(float* input, float* output) {
  for (int column = 0; column < POINTS; column++) {
    float32x4_t unit[POINTS], result[POINTS];
    for (int i = 0; i < POINTS; i++) unit[i] = vdupq_n_f32(i == column);
    transform_input(unit, result);
    for (int row = 0; row < POINTS; row++) input[row * POINTS + column] = result[row][0];
    transform_output(unit, result);
    for (int row = 0; row < TILE; row++) output[row * POINTS + column] = result[row][0];
  }
}
