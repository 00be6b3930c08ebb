#include "report/chrome_format.hpp"

#include <fmt/core.h>

#include <ostream>
#include <set>

#include "base/json_text.hpp"

namespace pprofkit::report {
namespace {

using trace::Event;
using trace::EventKind;

// Exact, where a double would lose nanoseconds on a machine that has been up for months.
std::string microseconds(std::int64_t nanoseconds) {
  return fmt::format("{}{}.{:03}", nanoseconds < 0 ? "-" : "", std::abs(nanoseconds / 1000),
                     std::abs(nanoseconds % 1000));
}

class ChromeWriter {
 public:
  ChromeWriter(const trace::Trace& trace, std::ostream& out) : trace_(trace), out_(out) {
    for (const trace::Name& name : trace.names) {
      names_.push_back(base::json_string(name.text));
    }
  }

  void write() {
    out_ << "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n";
    std::set<std::int32_t> named_processes;
    for (const trace::Thread& thread : trace_.threads) {
      const trace::ThreadInfo& info = thread.info;
      if (named_processes.insert(info.pid).second) {
        event('M', "\"process_name\"", info, 0,
              R"(,"args":{"name":)" + base::json_string(info.process_name) + "}");
      }
      event('M', "\"thread_name\"", info, 0, R"(,"args":{"name":)" + base::json_string(info.name) + "}");
      for (const trace::Slice& slice : thread.slices) {
        event('X', names_[slice.name], info, slice.begin,
              ",\"dur\":" + microseconds(slice.end - slice.begin));
      }
    }
    for (const Event& other : trace_.events) {
      write_event(other);
    }
    out_ << "\n]}\n";
  }

 private:
  void event(char phase, std::string_view name, const trace::ThreadInfo& thread, std::int64_t time,
             std::string_view more) {
    out_ << fmt::format(R"({}{{"ph":"{}","name":{},"pid":{},"tid":{},"ts":{}{}}})", between_events_(), phase,
                        name, thread.pid, thread.tid, microseconds(time), more);
  }

  // These need not nest with the thread's slices, so each is an asynchronous pair.
  void span(std::string_view category, std::string_view name, const Event& source,
            std::string_view arguments) {
    const trace::ThreadInfo& thread = trace_.threads[source.thread].info;
    const std::string identity = fmt::format(R"(,"cat":"{}","id":{})", category, ++last_span_);
    event('b', name, thread, source.time, fmt::format(R"({},"args":{{{}}})", identity, arguments));
    event('e', name, thread, source.time + source.duration, identity);
  }

  void counter(std::string_view name, const Event& source, std::string_view value) {
    event('C', name, trace_.threads[source.thread].info, source.time,
          fmt::format(R"(,"args":{{"value":{}}})", value));
  }

  std::string task_arguments(const Event& task) const {
    std::string labels;
    for (const auto& [key, value] : trace_.label_sets[task.labels]) {
      labels +=
          fmt::format("{}{}:{}", labels.empty() ? "" : ",", base::json_string(key), base::json_string(value));
    }
    return fmt::format(R"("cpu_ns":{},"allocated_bytes":{},"labels":{{{}}})", task.value, task.bytes, labels);
  }

  void write_event(const Event& source) {
    switch (source.kind) {
      case EventKind::task:
        span("task", names_[source.name], source, task_arguments(source));
        break;
      case EventKind::state:
        span("state", base::json_string(trace_.names[source.name].text + "=" + trace_.names[source.id].text),
             source, "");
        break;
      case EventKind::wait:
        span("wait", base::json_string("wait: " + trace_.names[source.name].text), source, "");
        break;
      case EventKind::counter:
        counter(names_[source.name], source, base::json_number(source.number));
        break;
      case EventKind::live_heap:
        counter("\"live heap\"", source, std::to_string(source.bytes));
        break;
      case EventKind::log:
        event('i', names_[source.name], trace_.threads[source.thread].info, source.time, R"(,"s":"t")");
        break;
      default:
        break;
    }
  }

  const trace::Trace& trace_;
  std::ostream& out_;
  std::vector<std::string> names_;
  base::Separator between_events_;
  std::uint64_t last_span_ = 0;
};

}  // namespace

void write_chrome_trace(const trace::Trace& trace, std::ostream& out) {
  ChromeWriter(trace, out).write();
}

}  // namespace pprofkit::report
