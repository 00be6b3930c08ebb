#include "symbolize/debuginfod.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <memory>

#include <fmt/core.h>
#include <pprofkit/profile/text.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"

namespace pprofkit::symbolize {
namespace {

using DownloadClock = std::chrono::steady_clock;

constexpr const char* client_library = "libdebuginfod.so.1";

// Null if the library is not installed.
template <typename Function>
Function* client_function(const char* name) {
  static void* const library = ::dlopen(client_library, RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : reinterpret_cast<Function*>(::dlsym(library, name));
}

// NOLINTNEXTLINE(cppcoreguidelines-macro-usage)
#define PPROFKIT_CLIENT(name) client_function<decltype(name)>(#name)

struct TimeLimit {
  const char* variable;
  int usual_seconds;

  // As in libdebuginfod, 0 is no limit.
  int seconds() const {
    const auto text = base::environment_variable(variable);
    return text && text->find_first_not_of("-0123456789") == std::string::npos ? std::atoi(text->c_str())
                                                                               : usual_seconds;
  }
  bool is_reached_by(DownloadClock::duration time) const {
    return seconds() > 0 && time >= std::chrono::seconds(seconds());
  }
};

constexpr TimeLimit silence_limit{"DEBUGINFOD_TIMEOUT", 10};
constexpr TimeLimit total_limit{"DEBUGINFOD_MAXTIME", 60};

// Older releases of the library record a download that was stopped as a file that no server has, with an
// empty file in the cache. Raising the limit would then not help for ten minutes.
void forget_miss(const std::string& build_id, const char* file) {
  const auto variable = [](const char* name) {
    return std::filesystem::path(base::environment_variable(name).value_or(""));
  };
  for (const std::filesystem::path& cache :
       {variable("DEBUGINFOD_CACHE_PATH"), variable("XDG_CACHE_HOME") / "debuginfod_client",
        variable("HOME") / ".cache/debuginfod_client", variable("HOME") / ".debuginfod_client_cache"}) {
    if (std::error_code ignored; std::filesystem::file_size(cache / build_id / file, ignored) == 0) {
      std::filesystem::remove(cache / build_id / file, ignored);
    }
  }
}

bool starts_as_elf(int descriptor) {
  constexpr std::string_view magic = "\177ELF";
  std::string start(magic.size(), '\0');
  return ::pread(descriptor, start.data(), start.size(), 0) > 0 && start == magic;
}

}  // namespace

struct Debuginfod::Download {
  const Debuginfod& owner;
  std::string what;
  DownloadClock::time_point start = DownloadClock::now();
  DownloadClock::time_point last_data = start;
  long bytes = 0;
  bool is_announced = false;
  bool was_stopped = false;

  const TimeLimit* reached_limit() const {
    const auto now = DownloadClock::now();
    if (total_limit.is_reached_by(owner.spent_ + (now - start))) {
      return &total_limit;
    }
    return silence_limit.is_reached_by(now - last_data) ? &silence_limit : nullptr;
  }

  void show(const std::string& progress) {
    if (base::is_terminal(std::cerr)) {
      base::show_progress("downloading " + printable(what) + progress);
    } else if (!is_announced) {
      base::print_note("downloading " + what + " with debuginfod");
    }
    is_announced = true;
  }

  // Returns whether to stop.
  static int on_progress(debuginfod_client* client, long done, long total) {
    auto& self = *static_cast<Download*>(PPROFKIT_CLIENT(debuginfod_get_user_data)(client));
    if (self.owner.has_given_up_) {
      self.was_stopped = true;
      return 1;
    }
    // Until a server answers, the library counts its own turns instead.
    const bool has_answer = PPROFKIT_CLIENT(debuginfod_get_url)(client) != nullptr;
    if (has_answer && std::exchange(self.bytes, done) != done) {
      self.last_data = DownloadClock::now();
    }
    if (has_answer) {
      self.show(": " + base::format_bytes(done) + (total > 0 ? " of " + base::format_bytes(total) : ""));
    } else if (DownloadClock::now() - self.start > std::chrono::milliseconds(500)) {
      self.show(": waiting for the server");
    }
    self.was_stopped = self.reached_limit() != nullptr;
    return self.was_stopped ? 1 : 0;
  }
};

void Debuginfod::warn_once(const std::string& cause, const std::string& message) {
  if (causes_.insert(cause).second) {
    base::print_warning(message);
  }
}

std::optional<std::filesystem::path> Debuginfod::download(Kind kind, const std::string& build_id,
                                                          const std::string& name) {
  if (PPROFKIT_CLIENT(debuginfod_get_url) == nullptr) {
    warn_once(client_library, fmt::format("DEBUGINFOD_URLS is set, but {} cannot be loaded, so nothing is "
                                          "downloaded. Install libdebuginfod1",
                                          client_library));
    return std::nullopt;
  }
  const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(
      PPROFKIT_CLIENT(debuginfod_begin)(), PPROFKIT_CLIENT(debuginfod_end));
  if (!client) {
    return std::nullopt;
  }
  Download download{*this, kind == Kind::executable ? name : "the debug information of " + name};
  PPROFKIT_CLIENT(debuginfod_set_user_data)(client.get(), &download);
  PPROFKIT_CLIENT(debuginfod_set_progressfn)(client.get(), Download::on_progress);
  const auto ask = kind == Kind::executable ? PPROFKIT_CLIENT(debuginfod_find_executable)
                                            : PPROFKIT_CLIENT(debuginfod_find_debuginfo);
  char* path = nullptr;
  const int result = ask(client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path);
  const std::unique_ptr<char, decltype(&std::free)> owned_path(path, std::free);
  const TimeLimit* limit = download.reached_limit();
  spent_ += DownloadClock::now() - download.start;
  if (download.is_announced) {
    base::show_progress("");
  }
  if (result >= 0) {
    const bool is_elf = starts_as_elf(result);
    ::close(result);
    if (is_elf) {
      return path;
    }
    // The cache would give the same answer from now on.
    ::unlink(path);
    warn_once("not ELF", fmt::format("cannot download {}: the server's answer is not an ELF file. Check that "
                                     "DEBUGINFOD_URLS names a debuginfod server",
                                     download.what));
    return std::nullopt;
  }
  if (download.was_stopped) {
    forget_miss(build_id, kind == Kind::executable ? "executable" : "debuginfo");
  }
  if (has_given_up_) {
    return std::nullopt;
  }
  if (limit != nullptr || result == -ETIME) {
    has_given_up_ = true;
    limit = limit != nullptr ? limit : &silence_limit;
    base::print_warning(fmt::format(
        "gave up downloading {} at the time limit of {} s, and will download nothing more. Set {} to more "
        "seconds, or unset DEBUGINFOD_URLS",
        download.what, limit->seconds(), limit->variable));
  } else if (result != -ENOENT) {
    const std::string cause = std::generic_category().message(-result);
    warn_once(cause, fmt::format("cannot download {}: {}. Check DEBUGINFOD_URLS", download.what, cause));
  }
  return std::nullopt;
}

#undef PPROFKIT_CLIENT

std::optional<std::filesystem::path> Debuginfod::find(Kind kind, const std::string& build_id,
                                                      const std::string& name) {
  // A profile can hold any text as a build id, and the library makes a path and a URL of it.
  constexpr std::size_t longest_build_id = 126;
  if (build_id.empty() || build_id.size() > longest_build_id ||
      build_id.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return std::nullopt;
  }
  const std::lock_guard lock(mutex_);
  const auto [answer, is_new] = answers_.try_emplace({kind, build_id});
  if (is_new) {
    answer->second = download(kind, build_id, name);
  }
  return answer->second;
}

}  // namespace pprofkit::symbolize
