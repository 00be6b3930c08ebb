/* Two threads take turns. A turn is brief, though nearly all of its time is spent inside a loop. */

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static const void* last_player;

__attribute__((noinline)) void take_turn(const void* player) {
  pthread_mutex_lock(&mutex);
  while (last_player == player) {
    pthread_cond_wait(&changed, &mutex);
  }
  last_player = player;
  pthread_mutex_unlock(&mutex);
  pthread_cond_signal(&changed);
}

__attribute__((noinline)) void* play(void* turns_left) {
  for (long* turns = turns_left; *turns > 0; --*turns) {
    take_turn(turns);
  }
  return turns_left;
}

int main(void) {
  long turns[] = {10000, 10000};
  pthread_t players[2];
  for (int i = 0; i < 2; ++i) {
    pthread_create(&players[i], NULL, play, &turns[i]);
  }
  for (int i = 0; i < 2; ++i) {
    pthread_join(players[i], NULL);
  }
  return 0;
}
