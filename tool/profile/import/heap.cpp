#include <pprofkit/profile/error.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "checks.hpp"
#include "import/address_profile.hpp"
#include "import/formats.hpp"

namespace pprofkit::profile {
namespace {

constexpr std::string_view allocator_frames =
    "(__)?(malloc|calloc|realloc|free|cfree|memalign|do_memalign|valloc|pvalloc|posix_memalign)|"
    "tc_(malloc|calloc|realloc|free|cfree|memalign|posix_memalign|valloc|pvalloc)|"
    "tc_(new|delete|newarray|deletearray|new_nothrow|newarray_nothrow)|"
    "malloc_zone_(malloc|calloc|valloc|realloc|memalign|free)|"
    "tcmalloc::.*|BaseArena::.*|runtime\\..*|(::)?do_malloc(_pages|_no_errno)?|operator new(\\[\\])?|"
    "__builtin_(vec_)?(new|delete)|__libc_malloc|allocate|_M_allocate|cpp_alloc|DoSampledAllocation|"
    "MallocedMemBlock::MallocedMemBlock|"
    "(simple_alloc|__malloc_alloc_template|__gnu_cxx::new_allocator)::allocate";
constexpr std::string_view kept_frames = "runtime\\.(panic|reflectcall|call[0-9]*)";
constexpr std::string_view jemalloc_frames =
    "|(je|_rjem)_.*|prof_(backtrace|tctx_create|alloc_prep).*|imalloc.*|malloc_default|mallocx|rallocx|"
    "aligned_alloc|(fallbackN|n)ewImpl.*";

struct Amount {
  std::int64_t objects = 0;
  std::int64_t bytes = 0;
};

struct Counts {
  Amount in_use;
  Amount allocated;
};

bool scan_amount(Scanner& scanner, Amount& amount) {
  return scanner.integer(amount.objects) && scanner.eat(":") && scanner.integer(amount.bytes);
}

bool scan_counts(Scanner& scanner, Counts& counts) {
  return scan_amount(scanner, counts.in_use) && scanner.eat("[") && scan_amount(scanner, counts.allocated) &&
         scanner.eat("]");
}

// With a sample every `interval` bytes on average, an object is caught with probability 1 -
// e^(-size/interval).
Amount undo_sampling(Amount amount, std::int64_t interval) {
  if (interval <= 1) {
    return amount;
  }
  if (amount.objects == 0 || amount.bytes == 0) {
    return {};
  }
  const auto objects = static_cast<double>(amount.objects);
  const auto bytes = static_cast<double>(amount.bytes);
  const double factor = 1 / (1 - std::exp(-bytes / objects / static_cast<double>(interval)));
  return {checked_truncate(objects * factor), checked_truncate(bytes * factor)};
}

class HeapProfile {
 public:
  HeapProfile(const Counts& totals, bool has_allocated, std::int64_t interval, std::vector<ValueType> types)
      : result_(std::move(types), {"space", "bytes"}, std::max<std::int64_t>(interval, 1)),
        has_allocated_(has_allocated),
        expected_objects_(totals.in_use.objects) {
    result_.profile().drop_frames = allocator_frames;
    result_.profile().keep_frames = kept_frames;
  }

  Profile& profile() { return result_.profile(); }

  void add(const Addresses& stack, const Counts& counts, const LineReader& lines) {
    for (const Amount amount : {counts.in_use, has_allocated_ ? counts.allocated : Amount{}}) {
      if ((amount.objects == 0 && amount.bytes != 0) || amount.bytes == INT64_MIN) {
        lines.fail("a count of objects to go with the bytes");
      }
    }
    const Amount sized = counts.in_use.objects != 0 || !has_allocated_ ? counts.in_use : counts.allocated;
    const std::array label{
        result_.builder().number_label("bytes", sized.objects == 0 ? 0 : sized.bytes / sized.objects)};
    const Amount in_use = undo_sampling(counts.in_use, profile().period);
    const Amount allocated = has_allocated_ ? undo_sampling(counts.allocated, profile().period) : Amount{};
    const std::array values{allocated.objects, allocated.bytes, in_use.objects, in_use.bytes};
    result_.add(stack, std::span(values).last(has_allocated_ ? 4 : 2), result_.builder().add_labels(label));
    objects_ = checked_add(objects_, counts.in_use.objects);
  }

  ParsedProfile finish(LineReader& lines, bool lacks_map) {
    if (lacks_map && (objects_ < expected_objects_ || profile().samples.empty())) {
      throw Error("the heap profile is cut short: it has " + std::to_string(objects_) + " of its " +
                  std::to_string(expected_objects_) + " objects and no memory map; copy or record it again");
    }
    if (lacks_map) {
      result_.warn(lacks_memory_map);
    }
    return result_.finish(lines);
  }

 private:
  AddressProfile result_;
  bool has_allocated_;
  std::int64_t expected_objects_;
  std::int64_t objects_ = 0;
};

std::vector<ValueType> four_types() {
  return {{"alloc_objects", "count"},
          {"alloc_space", "bytes"},
          {"inuse_objects", "count"},
          {"inuse_space", "bytes"}};
}

bool scan_thread_counts(std::string_view line, std::string_view& thread, Counts& counts) {
  const std::size_t colon = line.find(':');
  if (!line.starts_with('t') || colon == std::string_view::npos) {
    return false;
  }
  thread = line.substr(0, colon);
  Scanner scanner(line.substr(colon + 1));
  return scan_counts(scanner, counts);
}

// A stripped jemalloc leaves its own frames without names, so drop_frames alone would miss them.
void drop_jemalloc_library_frames(Profile& profile) {
  const auto is_callers = [&](LocationId location) {
    const MappingId mapping = profile.locations[location].mapping;
    return mapping == no_mapping ||
           profile.strings[profile.mappings[mapping].file].find("/libjemalloc.") == std::string::npos;
  };
  profile.samples.rewrite([&](std::vector<LocationId>& stack, LabelSetId) {
    if (const auto caller = std::ranges::find_if(stack, is_callers); caller != stack.end()) {
      stack.erase(stack.begin(), caller);
    }
    return true;
  });
}

}  // namespace

std::optional<ParsedProfile> parse_gperftools_heap(std::string_view first_line, LineReader& lines) {
  Scanner header(first_line);
  if (!header.eat("heap profile:") || header.eat("total")) {
    return std::nullopt;
  }
  Counts totals;
  if (!scan_counts(header, totals) || !header.eat("@")) {
    lines.fail("\"heap profile: objects: bytes [objects: bytes] @ kind\"");
  }
  std::int64_t interval = 1;
  const bool is_growth = header.eat("growth") || header.eat("fragmentation");
  // Go writes this kind too, and no memory map.
  const bool is_old_sampling = header.eat("heap/") && header.integer(interval);
  const bool is_sampled = (header.eat("heap_v2/") || header.eat("heapz_v2/")) && header.integer(interval);
  if (!is_growth && !is_old_sampling && !is_sampled && header.rest() != "heapprofile" &&
      header.rest() != "heap") {
    lines.fail("heapprofile, heap_v2/N, heap/N, growth or fragmentation after the @");
  }
  const auto differs = [](std::int64_t allocated, std::int64_t in_use) {
    return allocated != 0 && allocated != in_use;
  };
  const bool has_allocated = !is_growth && (differs(totals.allocated.objects, totals.in_use.objects) ||
                                            differs(totals.allocated.bytes, totals.in_use.bytes));
  HeapProfile result(
      totals, has_allocated, is_old_sampling ? interval / 2 : interval,
      has_allocated ? four_types() : std::vector<ValueType>{{"objects", "count"}, {"space", "bytes"}});

  Addresses stack;
  auto line = lines.next_record();
  for (; line && !starts_memory_map(*line); line = lines.next_record()) {
    // tcmalloc puts a warning behind '%' when sampling is off.
    if (line->starts_with('%')) {
      continue;
    }
    Scanner scanner(*line);
    Counts counts;
    if (!scan_counts(scanner, counts) || !scan_stack(scanner, stack)) {
      lines.fail("\"objects: bytes [objects: bytes] @ addresses\"");
    }
    step_back_into_calls(stack, Leaf::return_address);
    result.add(stack, counts, lines);
  }
  return result.finish(lines, !line && !is_old_sampling);
}

std::optional<ParsedProfile> parse_jemalloc_heap(std::string_view first_line, LineReader& lines) {
  Scanner header(first_line);
  std::int64_t interval = 0;
  if (!header.eat("heap_v2/") || !header.integer(interval) || !header.at_end()) {
    return std::nullopt;
  }
  std::string_view thread;
  Counts counts;
  if (!scan_thread_counts(lines.next_record().value_or(""), thread, counts) || thread != "t*") {
    lines.fail("the totals, \"t*: objects: bytes [objects: bytes]\"");
  }
  const bool has_allocated = counts.allocated.objects != 0;
  HeapProfile result(counts, has_allocated, interval,
                     has_allocated
                         ? four_types()
                         : std::vector<ValueType>{{"inuse_objects", "count"}, {"inuse_space", "bytes"}});
  result.profile().drop_frames += jemalloc_frames;

  Addresses stack;
  auto line = lines.next_record();
  for (; line && !starts_memory_map(*line); line = lines.next_record()) {
    // A thread's share is already in its stack's sum. "f:" lines describe single allocations.
    if (scan_thread_counts(*line, thread, counts) || line->starts_with("f:")) {
      continue;
    }
    Scanner scanner(*line);
    if (!scan_stack(scanner, stack)) {
      lines.fail("\"@ addresses\"");
    }
    if (!scan_thread_counts(lines.next_record().value_or(""), thread, counts) || thread != "t*") {
      lines.fail("\"t*: objects: bytes [objects: bytes]\" after a stack");
    }
    step_back_into_calls(stack, Leaf::exact);
    result.add(stack, counts, lines);
  }
  ParsedProfile parsed = result.finish(lines, !line);
  drop_jemalloc_library_frames(parsed.profile);
  return parsed;
}

}  // namespace pprofkit::profile
