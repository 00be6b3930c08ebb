// What a rewritten coroutine uses. It follows probe_support.h, so it includes nothing.
//
//   co_await x      ->  co_await flow.away().await(x)
//   co_yield f()    ->  co_yield flow.away().pass(f())
//   co_yield x      ->  ((void)flow.suspend(), co_yield x)
//   g(co_await x)   ->  g(flow.resume(co_await flow.away().await(x)))
//
// The operand is evaluated in the coroutine's context, and goes on with its own type, since an
// await_transform such as Asio's takes no other. The context leaves the thread before any awaiter can hand
// the coroutine to another. It returns as the temporary from away() ends: with the full expression, by an
// exception, or as the suspended coroutine is destroyed.
#if defined(__cpp_impl_coroutine) || defined(__cpp_coroutines)

// gcc spares only the main file this warning about a lambda in a frame, and an edited copy has another name.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace pprofkit_inserted {

template <class Type>
Type&& some() noexcept;

template <class Type>
struct Referred {
  using type = Type;
};

template <class Type>
struct Referred<Type&> {
  using type = Type;
};

// A private overload of each test fails as well, as it would in the coroutine.
#define PPROFKIT_TEST_(name, ...)                           \
  template <class First, class Second = void, class = void> \
  inline constexpr bool name = false;                       \
  template <class First, class Second>                      \
  inline constexpr bool name<First, Second, decltype((void)(__VA_ARGS__))> = true;

PPROFKIT_TEST_(is_awaiter, some<First&>().await_ready())
PPROFKIT_TEST_(has_member_operator, some<First>().operator co_await())
PPROFKIT_TEST_(has_free_operator, operator co_await(some<First>()))
PPROFKIT_TEST_(transforms, some<typename First::promise_type&>().await_transform(some<Second>()))
PPROFKIT_TEST_(handle_transforms, some<First>().promise().await_transform(some<Second>()))

// gcc 12 copies an awaiter that a function returns by reference. This stands in for it.
template <class Operand>
struct AwaiterReference {
  Operand& awaiter;

  PPROFKIT_INLINE_ bool await_ready() { return static_cast<bool>(awaiter.await_ready()); }

  template <class Handle>
  PPROFKIT_INLINE_ decltype(auto) await_suspend(Handle handle) {
    static_assert(!handle_transforms<Handle, Operand>, "its return type does not tell its promise type");
    return awaiter.await_suspend(handle);
  }

  PPROFKIT_INLINE_ decltype(auto) await_resume() { return awaiter.await_resume(); }
};

// `Traits` are the coroutine's, or void with a compiler that copies no awaiter.
template <class Traits>
class Away {
 public:
  // An earlier suspension of the same expression may have taken the context away.
  PPROFKIT_INLINE_ explicit Away(pprofkit_flow& flow) noexcept : flow_(&flow) { pprofkit_flow_resume(flow_); }
  PPROFKIT_INLINE_ Away(pprofkit_flow& flow, int) noexcept : flow_(&flow) {
    pprofkit_flow_suspend(flow_, nullptr, 0);
  }
  Away(const Away&) = delete;
  PPROFKIT_INLINE_ ~Away() { pprofkit_flow_resume(flow_); }

  template <class Operand>
  PPROFKIT_INLINE_ Operand&& pass(Operand&& operand) const noexcept {
    pprofkit_flow_suspend(flow_, nullptr, 0);
    return static_cast<Operand&&>(operand);
  }

  template <class Operand>
  PPROFKIT_INLINE_ decltype(auto) await(Operand&& operand) const noexcept {
    if constexpr (__is_class(typename Referred<Operand>::type) && sizeof(Operand) >= sizeof(void*)) {
      pprofkit_flow_suspend(flow_, __builtin_addressof(operand), sizeof(Operand));
    } else {
      pprofkit_flow_suspend(flow_, nullptr, 0);
    }
    if constexpr (!__is_same(Traits, void) && is_awaiter<Operand> && !has_member_operator<Operand> &&
                  !has_free_operator<Operand> && !transforms<Traits, Operand>) {
      return AwaiterReference<Operand>{operand};
    } else {
      return static_cast<Operand&&>(operand);
    }
  }

 private:
  pprofkit_flow* flow_;
};

template <class Traits>
class Flow {
 public:
  PPROFKIT_INLINE_ Flow(const void* frame, bool is_generator) noexcept {
    pprofkit_flow_begin(&flow_, frame, is_generator);
  }
  Flow(const Flow&) = delete;
  PPROFKIT_INLINE_ ~Flow() { pprofkit_flow_end(&flow_); }

  PPROFKIT_INLINE_ Away<Traits> away() noexcept { return Away<Traits>(flow_); }
  PPROFKIT_INLINE_ Away<Traits> suspend() noexcept { return Away<Traits>(flow_, 0); }

  template <class Value>
  PPROFKIT_INLINE_ Value&& resume(Value&& value) noexcept {
    pprofkit_flow_resume(&flow_);
    return static_cast<Value&&>(value);
  }

 private:
  pprofkit_flow flow_;
};

}  // namespace pprofkit_inserted

#ifdef __clang__
#define PPROFKIT_COROUTINE_(flow, is_generator, ...) \
  ::pprofkit_inserted::Flow<void> flow(__builtin_coro_frame(), is_generator);
#else
#define PPROFKIT_COROUTINE_(flow, is_generator, ...) \
  ::pprofkit_inserted::Flow<::std::coroutine_traits<__VA_ARGS__>> flow(nullptr, is_generator);
#endif

#endif
