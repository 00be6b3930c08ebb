#include "record/outside/code_map.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>

#include <fmt/core.h>

#include "base/format.hpp"
#include "record/proc_files.hpp"

namespace pprofkit::record {
namespace {

constexpr std::string_view deleted_mark = " (deleted)";
constexpr std::string_view vdso_path = "[vdso]";

bool has_file(const CodeMapping& mapping) {
  return mapping.inode != 0 && mapping.path.starts_with('/') && !mapping.path.starts_with("/dev/zero") &&
         !mapping.path.starts_with("/anon_hugepage");
}

// Overlay file systems and btrfs give stat another device than they give /proc, and may use an inode's high
// bits for themselves.
bool is_mapped_file(const struct stat& status, const CodeMapping& mapping) {
  return S_ISREG(status.st_mode) &&
         static_cast<std::uint32_t>(status.st_ino) == static_cast<std::uint32_t>(mapping.inode);
}

bool is_mapped_file(const Descriptor& file, const CodeMapping& mapping) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && is_mapped_file(status, mapping);
}

std::int64_t time_of(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

std::string map_file_link(const CodeMapping& mapping) {
  return fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.end);
}

// A file with the read-only segments of the one whose header is at this address. That is enough to walk
// stacks and to tell the build, but gives no names.
std::shared_ptr<Descriptor> copy_loaded_file(std::uint64_t address, const auto& read) {
  constexpr std::uint64_t largest_segment = 1 << 30;
  Elf64_Ehdr header{};
  if (address == 0 || !read(address, &header, sizeof header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return nullptr;
  }
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  read(address + header.e_phoff, segments.data(), segments.size() * sizeof(Elf64_Phdr));
  std::erase_if(segments, [](const Elf64_Phdr& segment) {
    return segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0 || segment.p_filesz > largest_segment;
  });
  auto copy = std::make_shared<Descriptor>(memfd_create("image", MFD_CLOEXEC));
  for (const Elf64_Phdr& segment : segments) {
    std::vector<std::byte> bytes(segment.p_filesz);
    if (!read(address + segment.p_vaddr - segments[0].p_vaddr, bytes.data(), bytes.size()) ||
        pwrite(copy->get(), bytes.data(), bytes.size(), static_cast<off_t>(segment.p_offset)) < 0) {
      return nullptr;
    }
  }
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  return pwrite(copy->get(), &header, sizeof header, 0) > 0 ? copy : nullptr;
}

// Every process has the same one.
std::shared_ptr<Descriptor> copy_of_vdso() {
  static const auto copy =
      copy_loaded_file(getauxval(AT_SYSINFO_EHDR), [](std::uint64_t address, void* value, std::size_t size) {
        std::memcpy(value, reinterpret_cast<const void*>(address), size);
        return true;
      });
  return copy;
}

// Returns false unless it is an ELF file with code at this mapping.
bool read_layout(const CodeMapping& mapping, LoadedFile& loaded, ModuleInfo& info) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(loaded.elf->get(), ELF_C_READ_MMAP, nullptr),
                                                elf_end);
  std::optional<std::uint64_t> low;
  std::optional<std::uint64_t> bias;
  std::uint64_t high = 0;
  GElf_Phdr segment;
  for (int index = 0; elf && gelf_getphdr(elf.get(), index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_LOAD) {
      continue;
    }
    low = low.value_or(segment.p_vaddr & -segment.p_align);  // As libdw rounds it.
    high = segment.p_vaddr + segment.p_memsz;
    if ((segment.p_flags & PF_X) != 0) {
      info.code.add(segment.p_vaddr, segment.p_memsz, segment.p_offset);
      if (!bias && mapping.offset < segment.p_offset + segment.p_filesz) {
        bias = mapping.start - mapping.offset + segment.p_offset - segment.p_vaddr;
      }
    }
  }
  if (!low || !bias) {
    return false;
  }
  loaded.load_bias = *bias;
  loaded.low = *bias + *low;
  loaded.high = *bias + high;
  const void* build_id = nullptr;
  const ssize_t size = std::max<ssize_t>(dwelf_elf_gnu_build_id(elf.get(), &build_id), 0);
  info.build_id = hex_build_id({static_cast<const std::uint8_t*>(build_id), static_cast<std::size_t>(size)});
  return true;
}

}  // namespace

std::string without_deleted_mark(const std::string& path) {
  return path.ends_with(deleted_mark) ? path.substr(0, path.size() - deleted_mark.size()) : path;
}

CodeMap::CodeMap(Catalog& catalog, pid_t pid, bool holds_files)
    : catalog_(catalog), pid_(pid), holds_files_(holds_files) {}

void CodeMap::list() {
  const pid_t tid = live_thread(pid_);
  const std::string lines = read_thread_file(pid_, tid, "maps");
  if (lines.empty()) {
    return;
  }
  if (holds_files_) {
    root_ = Descriptor(open(fmt::format("/proc/{}/root", tid).c_str(), O_PATH | O_CLOEXEC));
  }
  executable_ = without_deleted_mark(read_process_link(tid, "exe"));
  std::map<std::uint64_t, Region> earlier = std::exchange(regions_, {});
  CodeMapping latest_header;
  for (const std::string& line : base::split(lines, '\n')) {
    CodeMapping mapping;
    char rights[5]{};
    int path_at = 0;
    std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
                &mapping.end, rights, &mapping.offset, &mapping.inode, &path_at);
    if (mapping.offset == 0 && (mapping.inode != latest_header.inode || rights[2] != 'x')) {
      latest_header = mapping;
    }
    if (rights[2] != 'x') {
      continue;
    }
    mapping.path = line.substr(path_at);
    Region& region = regions_[mapping.end] = std::move(earlier[mapping.end]);
    const CodeMapping& was = region.mapping;
    if (was.start != mapping.start || was.offset != mapping.offset || was.inode != mapping.inode) {
      region = {.file = holds_files_ ? open_file(tid, mapping) : nullptr};
    }
    region.header = latest_header.inode == mapping.inode ? latest_header.start : 0;
    region.mapping = std::move(mapping);
  }
}

void CodeMap::add(const CodeMapping& mapping) {
  // What is left of a mapping on either side of the new one stays.
  for (auto next = regions_.upper_bound(mapping.start);
       next != regions_.end() && next->second.mapping.start < mapping.end;
       next = regions_.upper_bound(mapping.start)) {
    const Region old = std::move(regions_.extract(next).mapped());
    if (old.mapping.start < mapping.start) {
      (regions_[mapping.start] = old).mapping.end = mapping.start;
    }
    if (old.mapping.end > mapping.end) {
      CodeMapping& rest = (regions_[old.mapping.end] = old).mapping;
      rest.offset += mapping.end - rest.start;
      rest.start = mapping.end;
    }
  }
  // After an exec, the program's own file comes first.
  if (regions_.empty()) {
    executable_ = without_deleted_mark(mapping.path);
  }
  regions_[mapping.end] = {.mapping = mapping,
                           .file = has_file(mapping) ? open_file(live_thread(pid_), mapping) : nullptr};
}

CodeMap::Region* CodeMap::region_at(std::uint64_t address) {
  const auto found = regions_.upper_bound(address);
  return found != regions_.end() && found->second.mapping.start <= address ? &found->second : nullptr;
}

std::shared_ptr<const LoadedFile> CodeMap::file_at(std::uint64_t address) {
  Region* region = region_at(address);
  if (region == nullptr || !(has_file(region->mapping) || region->mapping.path == vdso_path)) {
    return nullptr;
  }
  if (!region->loaded) {
    region->loaded = std::make_shared<LoadedFile>(load(*region));
  }
  return region->loaded;
}

bool CodeMap::is_current(pid_t tid, std::uint64_t address) {
  Region* region = region_at(address);
  if (region == nullptr) {
    return false;
  }
  const CodeMapping& mapping = region->mapping;
  if (read_process_link(tid, map_file_link(mapping)) != (mapping.inode == 0 ? "" : mapping.path)) {
    return false;
  }
  // Another build may have been loaded under the same name, at the same place.
  struct stat status{};
  if (!region->file || stat(fmt::format("/proc/{}/root{}", tid, mapping.path).c_str(), &status) != 0) {
    return true;
  }
  if (is_mapped_file(status, mapping) && time_of(status) != region->written_at) {
    region->loaded = nullptr;
  }
  return is_mapped_file(status, mapping) && region->loaded;
}

std::shared_ptr<Descriptor> CodeMap::open_file(pid_t tid, const CodeMapping& mapping) const {
  if (!has_file(mapping)) {
    return nullptr;
  }
  const std::string path = without_deleted_mark(mapping.path);
  const std::string process = fmt::format("/proc/{}/", tid);
  const std::string held_root = fmt::format("/proc/self/fd/{}", root_.get());
  // The first takes a privilege. The last is for a process in a chroot, whose paths /proc gives as we see
  // them.
  for (const std::string& candidate :
       {process + map_file_link(mapping), path == executable_ ? process + "exe" : "",
        (process + "root").append(path), held_root + path, path}) {
    struct stat status{};
    if (stat(candidate.c_str(), &status) == 0 && is_mapped_file(status, mapping)) {
      if (Descriptor file(open(candidate.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
          is_mapped_file(file, mapping)) {
        return std::make_shared<Descriptor>(std::move(file));
      }
    }
  }
  Descriptor held(catalog_.reopen_module(catalog_.find_deleted_module(path, mapping.start, mapping.end)));
  return is_mapped_file(held, mapping) ? std::make_shared<Descriptor>(std::move(held)) : nullptr;
}

LoadedFile CodeMap::load(Region& region) {
  const CodeMapping& mapping = region.mapping;
  const pid_t tid = live_thread(pid_);
  region.file = region.file ? region.file : open_file(tid, mapping);
  if (struct stat status{}; region.file && fstat(region.file->get(), &status) == 0) {
    region.written_at = time_of(status);
  }
  ModuleInfo info{.path = without_deleted_mark(mapping.path)};
  LoadedFile loaded{.elf = region.file,
                    .is_profiler = info.path.find("/libpprofkit.so") != std::string::npos};
  if (mapping.path == vdso_path) {
    info.path = "linux-vdso.so.1";
    loaded.elf = copy_of_vdso();
  } else if (!loaded.elf) {
    loaded.elf = copy_loaded_file(region.header, [&](std::uint64_t address, void* value, std::size_t size) {
      return read_remote_memory(tid, address, value, size);
    });
  }
  if (!loaded.elf || !read_layout(mapping, loaded, info)) {
    if (mapping.path.starts_with("/memfd:")) {
      return {};  // Generated code, which keeps its own addresses.
    }
    loaded = {.load_bias = mapping.start - mapping.offset, .low = mapping.start, .high = mapping.end};
    info.code = {mapping.offset, mapping.end - mapping.start, mapping.offset};
  }
  info.load_bias = loaded.load_bias;
  info.is_executable = info.path == executable_;
  loaded.number = add_to_catalog(std::move(info), region);
  return loaded;
}

// Another file may have the same path by now, or here. Only a build id would show that, so without one the
// path is spelled in another way.
std::size_t CodeMap::add_to_catalog(ModuleInfo info, const Region& region) {
  if (!region.file) {
    info.path += info.build_id.empty() && has_file(region.mapping) ? deleted_mark : "";
  } else if (struct stat status{};
             stat(info.path.c_str(), &status) != 0 || !is_mapped_file(status, region.mapping)) {
    info.stand_in = region.file;
  }
  for (std::size_t number = 1; number <= catalog_.module_count(); ++number) {
    const ModuleInfo& known = catalog_.module(number);
    if (known.path != info.path || known.build_id != info.build_id) {
      continue;
    }
    if (!info.build_id.empty() || !region.file ||
        is_mapped_file(Descriptor(catalog_.reopen_module(number)), region.mapping)) {
      return number;
    }
    info.path.insert(info.path.rfind('/'), "/.");
  }
  return catalog_.add_module(info);
}

}  // namespace pprofkit::record
