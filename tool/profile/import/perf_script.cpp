#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/limits.hpp>
#include <pprofkit/profile/text.hpp>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "checks.hpp"
#include "import/formats.hpp"
#include "import/perf_stacks.hpp"

namespace pprofkit::profile {
namespace {

constexpr std::string_view side_band = "PERF_RECORD_";

// The samples of one event, each with a count and the sum of its periods.
struct PerfEvent {
  explicit PerfEvent(std::string_view printed_name) : name(printed_name) {}

  std::string_view name;
  bool has_periods = true;
  Profile table{.sample_types = {{"samples", "count"}, {"periods", "count"}}};
  Builder builder{table};
};

bool is_clock_event(std::string_view event) {
  const std::string_view stem = event.substr(0, event.find_first_of(":/"));
  return stem == "cpu-clock" || stem == "task-clock";
}

// Without modifiers, as in "cycles:ppp", and terms, as in "page-faults/period=50/".
std::string_view short_event_name(std::string_view event) {
  if (is_clock_event(event)) {
    return "cpu";
  }
  if (const std::size_t colon = event.rfind(':');
      colon != std::string_view::npos &&
      event.find_first_not_of("ukhIGHpPSDWeb", colon + 1) == std::string_view::npos) {
    event = event.substr(0, colon);
  }
  const std::string_view stem = event.substr(0, std::min(event.find("/period="), event.find("/freq=")));
  return stem.empty() || stem == "cpu" ? "events" : stem;
}

// A comment, or what the fields srccode, insnlen, insn and iregs print below a call chain.
bool is_ignored(std::string_view line) {
  return std::ranges::any_of(std::array{"#", "|", "ilen: ", "insn: ", "ABI:"},
                             [&](const char* start) { return line.starts_with(start); });
}

class PerfScript {
 public:
  PerfScript(LineReader& lines, bool has_times) : lines_(lines), has_times_(has_times) {}

  // Blank lines and indentation are often lost, so each line is known by its content.
  void read(std::string_view line) {
    const bool may_be_header = line.ends_with(':') || line.find(": ") != std::string_view::npos;
    if (lines_.starts_with_tab() && !may_be_header && add_frame(line)) {
      return;
    }
    if (line.find(side_band) != std::string_view::npos) {
      read_side_band(line);
    } else if (const auto header = parse_perf_header(line);
               header && header->seconds.has_value() == has_times_ &&
               (has_times_ || !(is_ignored(line) || is_frame(line, *header)))) {
      end_sample();
      header_ = header;
      if (const auto frame = find_perf_frame(header->rest)) {
        frames_.push_back(*frame);
      }
    } else if (!is_ignored(line) && (frames_.empty() || !parse_perf_source(line, frames_.back())) &&
               !add_frame(line)) {
      lines_.fail("a sample or a frame of perf script");
    }
  }

  ParsedProfile finish() {
    end_sample();
    if (events_.empty()) {
      throw Error("perf recorded no samples; record for longer, or at a higher frequency");
    }
    stacks_.finish();
    fill_columns();
    if (first_second_ < last_second_ && last_second_ - first_second_ < 1e9) {
      result_.profile.duration_nanos = checked_truncate((last_second_ - first_second_) * 1e9);
    }
    if (lost_ > 0) {
      result_.warnings.push_back("perf lost " + std::to_string(lost_) +
                                 " records, so the totals are too low; record with a larger --mmap-pages");
    }
    if (frameless_ > 0) {
      result_.warnings.push_back("samples without a function: " + std::to_string(frameless_) +
                                 "; record with -g, and keep the fields ip and sym in perf script");
    }
    return std::move(result_);
  }

 private:
  // Without times, a symbol such as "RegExp 1 a: b" looks like a header, but for the address after the event.
  static bool is_frame(std::string_view line, const PerfHeader& header) {
    const auto frame = parse_perf_frame(line);
    return frame && frame->has_brackets && !find_perf_frame(header.rest);
  }

  bool add_frame(std::string_view line) {
    const auto frame = parse_perf_frame(line);
    if (!frame || !header_) {
      return false;
    }
    if (frames_name_files_ && !frame->has_brackets && !frame->is_inlined && lines_.lacks_line_end()) {
      lines_.fail("a frame with its file");
    }
    frames_name_files_ = frames_name_files_ || frame->has_brackets;
    if (!std::exchange(is_chain_, true)) {
      frames_.clear();
    }
    frames_.push_back(*frame);
    check_limit(frames_.size(), limits::stack_depth, "frames in one stack");
    return true;
  }

  void read_side_band(std::string_view line) {
    end_sample();
    Scanner scanner(line.substr(line.find(side_band) + side_band.size()));
    std::int64_t count = 0;
    if (const auto map = parse_perf_map(line)) {
      stacks_.add_map(*map);
    } else if (scanner.eat("LOST lost") && scanner.integer(count)) {
      lost_ = checked_add(lost_, count);
    }
  }

  PerfEvent& event_named(std::string_view name) {
    const auto found = std::ranges::find(events_, name, &PerfEvent::name);
    if (found != events_.end()) {
      return *found;
    }
    check_limit(events_.size() + 1, limits::sample_types / 2, "events");
    return events_.emplace_back(name);
  }

  LabelSetId labels_of_sample() {
    labels_.clear();
    if (!header_->command.empty()) {
      labels_.push_back(builder_.text_label("thread", header_->command));
    }
    if (!header_->pid.empty()) {
      labels_.push_back(builder_.text_label("pid", header_->pid));
    }
    if (is_in_kernel(frames_.front())) {
      labels_.push_back(builder_.text_label("cpu_mode", "kernel"));
    }
    check_limit(result_.profile.strings.size(), limits::table_rows, "strings");
    return builder_.add_labels(labels_);
  }

  void end_sample() {
    if (!header_) {
      return;
    }
    if (frames_.empty()) {
      frames_.emplace_back();
      ++frameless_;
    }
    PerfEvent& event = event_named(header_->event);
    event.has_periods = event.has_periods && header_->period;
    const std::size_t known = event.table.samples.size();
    event.builder.add_sample(stacks_.stack_of(frames_, header_->pid, is_chain_),
                             std::array<std::int64_t, 2>{1, header_->period.value_or(0)}, labels_of_sample());
    rows_ += event.table.samples.size() - known;
    // Each sample gets a value for every event.
    check_limit(rows_ * events_.size(), limits::samples, "samples times events");
    first_second_ = std::min(first_second_, header_->seconds.value_or(first_second_));
    last_second_ = std::max(last_second_, header_->seconds.value_or(last_second_));
    header_.reset();
    frames_.clear();
    is_chain_ = false;
  }

  std::string name_of(const PerfEvent& event) const {
    const std::string_view name = short_event_name(event.name);
    const auto short_name = [](const PerfEvent& other) { return short_event_name(other.name); };
    return std::string(std::ranges::count(events_, name, short_name) == 1 ? name : event.name);
  }

  // Events are never added to each other: each has a column of samples, and one of periods if perf gave them.
  void fill_columns() {
    Profile& profile = result_.profile;
    std::vector<ValueType>& types = profile.sample_types;
    std::string names;
    for (const PerfEvent& event : events_) {
      const std::string name = name_of(event);
      types.push_back({events_.size() == 1 ? "samples" : name + "_samples", "count"});
      if (event.has_periods) {
        types.push_back({name, is_clock_event(event.name) ? "nanoseconds" : "count"});
      }
      names += (names.empty() ? "" : ", ") + printable(types.back().type);
      if (&event == &events_.front() || name == "cpu" || name == "cycles") {
        profile.default_sample_type = types.back().type;
        profile.period_type = types.back();
        profile.period = event.has_periods ? event.table.total(1) / event.table.total(0) : 1;
      }
    }
    std::ptrdiff_t column = 0;
    for (const PerfEvent& event : events_) {
      const std::ptrdiff_t width = event.has_periods ? 2 : 1;
      std::vector<std::int64_t> values(types.size());
      for (const Sample sample : event.table.samples) {
        std::copy_n(sample.values.begin(), width, values.begin() + column);
        profile.samples.push_back({sample.stack, values, sample.labels});
      }
      column += width;
    }
    if (events_.size() > 1) {
      result_.warnings.push_back("it has several events, of which --sample_index chooses one: " + names +
                                 ". The default is " + printable(profile.default_sample_type));
    }
  }

  LineReader& lines_;
  bool has_times_;
  ParsedProfile result_;
  Builder builder_{result_.profile};
  PerfStacks stacks_{builder_};
  std::deque<PerfEvent> events_;
  std::size_t rows_ = 0;
  std::int64_t lost_ = 0;
  std::int64_t frameless_ = 0;
  double first_second_ = 1e18;
  double last_second_ = 0;
  bool frames_name_files_ = false;

  // The sample that is being read.
  std::optional<PerfHeader> header_;
  std::vector<PerfFrame> frames_;
  bool is_chain_ = false;
  std::vector<Label> labels_;
};

bool ends_in_count(std::string_view line) {
  const std::size_t before = line.find_last_not_of("0123456789.-");
  return before != std::string_view::npos && (line[before] == ' ' || line[before] == '\t');
}

}  // namespace

std::optional<ParsedProfile> parse_perf_script(std::string_view first_line, LineReader& lines) {
  LineReader ahead = lines;
  std::string_view first_sample = first_line;
  while (first_sample.find(side_band) != std::string_view::npos) {
    first_sample = ahead.next_record().value_or("");
  }
  const auto header = parse_perf_header(first_sample);
  const std::string_view next_line = ahead.next().value_or("");
  const bool has_chain = parse_perf_frame(next_line) && !ends_in_count(next_line);
  // Folded stacks and prose can hold a number and a word with a colon too.
  bool is_perf = first_sample.empty();
  if (header && header->seconds) {
    is_perf = !ends_in_count(first_sample) || header->command.find(';') == std::string_view::npos;
  } else if (header) {
    is_perf = has_chain || (find_perf_frame(header->rest) && !ends_in_count(first_sample));
  }
  if (!is_perf && has_chain && ahead.starts_with_tab()) {
    throw Error(
        "it looks like perf script's text, but its samples have neither a time nor an event; add one to -F, "
        "or run perf script without -F");
  }
  if (!is_perf) {
    return std::nullopt;
  }
  PerfScript script(lines, header && header->seconds);
  for (std::optional line = first_line; line; line = lines.next()) {
    script.read(*line);
  }
  return script.finish();
}

}  // namespace pprofkit::profile
