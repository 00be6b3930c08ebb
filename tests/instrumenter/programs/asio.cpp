// Asio 1.22 does not know that clang has standard coroutines.
#ifdef __clang__
#define ASIO_HAS_CO_AWAIT 1
#define ASIO_HAS_STD_COROUTINE 1
#endif

#include <utility>

#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/post.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>

#include "coroutines.hpp"

asio::awaitable<int> query(int megabytes) {
  allocate(megabytes);
  const auto executor = co_await asio::this_coro::executor;
  co_await asio::post(executor, asio::use_awaitable);
  co_return 2 * megabytes;
}

asio::awaitable<void> handle(int user) {
  allocate(user);
  allocate(co_await query(2 * user));
}

asio::awaitable<void> session(int user) {
  for (int request = 0; request < 5; ++request) {
    co_await handle(user);
    allocate(3);
  }
}

int main() {
  asio::thread_pool pool(2);
  asio::co_spawn(pool, session(1), asio::detached);
  asio::co_spawn(pool, session(2), asio::detached);
  pool.join();
}
