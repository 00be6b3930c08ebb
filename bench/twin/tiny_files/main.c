#include <stdio.h>

#include "value.h"

Value LAST_STEP(Value value);

Value step_0(Value value) {
  return value;
}

int main(void) {
  return printf("%lu\n", LAST_STEP(1)) < 0;
}
