#ifndef PPROFKIT_TEST_LIBRARY_H
#define PPROFKIT_TEST_LIBRARY_H

#ifdef __cplusplus
extern "C" {
#endif

void run_library_threads(void);
void keep_in_early_block(void* block);

#ifdef __cplusplus
}
#endif

#endif
