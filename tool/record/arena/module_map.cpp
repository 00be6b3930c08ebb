#include "record/arena/module_map.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <thread>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

namespace pprofkit::record {
namespace {

// The file that the kernel has mapped at an address, or "".
std::string mapped_file(std::int32_t pid, std::uint64_t address) {
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const std::uint64_t start = std::strtoull(line.c_str(), &rest, 16);
    const std::uint64_t end = std::strtoull(rest + 1, nullptr, 16);
    if (start <= address && address < end && line.find('/') != std::string::npos) {
      return line.substr(line.find('/'));
    }
  }
  return {};
}

bool can_open(Catalog& catalog, const std::string& path, const std::string& build_id) {
  try {
    catalog.symbolizer().binary(path, build_id);
    return true;
  } catch (const Error&) {
    return false;
  }
}

ModuleInfo describe(Catalog& catalog, const shared::Module& module) {
  ModuleInfo info{.path = {module.path, strnlen(module.path, sizeof module.path)},
                  .build_id = hex_build_id(
                      {module.build_id, std::min<std::size_t>(module.build_id_size, sizeof module.build_id)}),
                  .load_bias = module.load_bias,
                  .code = module.code,
                  .is_executable = module.is_executable,
                  .is_profiler = module.is_profiler};
  if (info.path.starts_with('/') && !can_open(catalog, info.path, info.build_id)) {
    // While the process lives, the kernel knows where a file has moved, and still has a deleted executable.
    const std::string mapped = mapped_file(module.pid, info.load_bias + info.code.start);
    const std::string running = fmt::format("/proc/{}/exe", module.pid);
    if (can_open(catalog, mapped, info.build_id)) {
      info.path = mapped;
    } else if (info.is_executable && !info.build_id.empty() && can_open(catalog, running, info.build_id)) {
      info.path = running;
    }
  }
  return info;
}

// Another thread may have used the module's number while the first is still describing it.
bool wait_until_described(const shared::Module& module) {
  for (int attempt = 0; attempt < 1000 && !module.ready.load(std::memory_order_acquire); ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return module.ready.load(std::memory_order_acquire);
}

}  // namespace

ModuleMap::Entry ModuleMap::look_up(shared::Frame frame) {
  const std::size_t index = module_number_of(frame) - 1;
  if (index >= entries_.size()) {
    return {};
  }
  Entry& entry = entries_[index];
  if (entry.number == 0) {
    const shared::Module& module = arena_.modules[index];
    ModuleInfo info = wait_until_described(module) ? describe(catalog_, module) : ModuleInfo{};
    // Without a build id only the path tells two builds apart, so each gets a spelling of its own.
    while (info.build_id.empty() && info.path.starts_with('/') &&
           !paths_without_build_id_.insert(info.path).second) {
      info.path.insert(info.path.rfind('/'), "/.");
    }
    entry = {catalog_.add_module(info), info.is_profiler};
  }
  return entry;
}

void ModuleMap::hold(std::size_t number) {
  if (look_up(make_frame(number, 0)).number != 0) {
    arena_.modules[number - 1].is_held = 1;
    arena_.is_slow_to_hold = false;
    shared::wake_waiters(arena_.modules[number - 1].is_held);
  }
}

Frames ModuleMap::decode(Frames frames, bool without_profiler) {
  frames_.clear();
  for (const shared::Frame frame : frames) {
    if (const Entry module = look_up(frame); !(without_profiler && module.is_profiler)) {
      frames_.push_back(make_frame(module.number, frame));
    }
  }
  return frames_;
}

}  // namespace pprofkit::record
