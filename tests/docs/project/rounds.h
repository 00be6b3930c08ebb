/* The test commits a larger number, so that the working tree is faster than the last commit. */
#define ROUNDS 15
