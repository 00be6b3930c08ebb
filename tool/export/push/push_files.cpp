#include "export/push/push_files.hpp"

#include <ostream>
#include <utility>

#include <fmt/core.h>
#include <pprofkit/profile/differences.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/parse.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"
#include "base/terminal.hpp"
#include "base/threads.hpp"
#include "export/push/pieces.hpp"
#include "export/push/schedule.hpp"
#include "export/push/spool.hpp"
#include "export/push/upload_maker.hpp"
#include "load/load.hpp"
#include "load/perf_data.hpp"
#include "load/replaced_binaries.hpp"
#include "run/folder.hpp"
#include "symbolize/symbolizer.hpp"

namespace pprofkit::exports {
namespace {

namespace fs = std::filesystem;
using base::counted;
using profile::Profile;

std::vector<fs::path> files_of(const std::string& input) {
  if (!fs::is_directory(input) || load::is_perf_data(input)) {
    return {input};
  }
  std::vector<run::IntervalFile> files;
  for (const run::ModeData& data : run::RunFolder(input).find_all(std::nullopt)) {
    if (!data.warning.empty()) {
      base::print_warning(data.warning);
    }
    if (run::info(data.mode).is_profile()) {
      files.insert(files.end(), data.files.begin(), data.files.end());
    }
  }
  if (files.empty()) {
    throw Error(input + " holds no profile. Name a file, or a folder that 'pprofkit record' wrote");
  }
  std::ranges::sort(files, {}, [](const auto& file) { return std::pair(file.start_unix_ns, file.mode); });
  std::vector<fs::path> paths(files.size());
  std::ranges::transform(files, paths.begin(), &run::IntervalFile::path);
  return paths;
}

// Counts carry over only within one recording, whose snapshots are folders with the same start. Files that
// belong to no run folder are taken for one process.
std::string recording_of(const fs::path& file, const std::string& input) {
  if (const auto run_file = run::find_run_file(file)) {
    return "run " + std::to_string(run::read_run(*run_file).start_unix_ns);
  }
  return fs::is_directory(input) ? "folder " + input : "";
}

std::string kind_of(const Profile& profile) {
  std::string kind;
  for (const profile::ValueType& type : profile.sample_types) {
    kind += type.type + "/" + type.unit + " ";
  }
  return kind;
}

// Uploads are made for every input before any is sent, so a bad file leaves the server as it was.
class Preparer {
 public:
  Preparer(const PushOptions& push, const PushFilesOptions& options, fs::path binary, const Warn& warn)
      : options_(options), binary_(std::move(binary)), warn_(warn), maker_(push, warn) {}

  std::vector<Upload> prepare(const std::string& file, const std::string& input) {
    const bool is_perf_data = file != "-" && load::is_perf_data(file);
    std::string bytes;
    if (!is_perf_data) {
      bytes = file == "-" ? read_standard_input() : read_file(file);
    }
    try {
      const load::PerfNaming naming{&symbolizer_, binary_};
      Profile profile = named(is_perf_data ? profile::ParsedFile{load::read_perf_data(file, naming)}
                                           : load::parse_any_profile(std::move(bytes), {}, 0, naming));
      if (!options_.are_differences && profile::is_cumulative(profile)) {
        take_differences(file, recording_of(file, input), profile);
      }
      const bool is_moved = fit_time(profile);
      const std::int64_t time = profile.time_nanos;
      std::vector<Upload> uploads = maker_.make(std::move(profile));
      if (is_moved) {
        next_free_time_ = time + static_cast<std::int64_t>(uploads.size()) * piece_spacing_ns;
      }
      return uploads;
    } catch (const Error& error) {
      throw Error(file + ": " + error.what());
    }
  }

 private:
  Profile named(profile::ParsedFile parsed) {
    if (parsed.base) {
      throw Error(
          "each line has two counts, so it is a differential profile, and the server stores no comparisons. "
          "Push the two profiles that it was made from. If the first count is part of a name, convert it "
          "with pprofkit report --folded_counts=1 --proto");
    }
    std::ranges::for_each(parsed.warnings, warn_);
    const fs::path main_binary = load::substitute_library(parsed.profile, binary_) ? "" : binary_;
    std::ranges::for_each(symbolizer_.symbolize(parsed.profile, {.main_binary = main_binary}), warn_);
    symbolize::rename_functions(parsed.profile);
    return std::move(parsed.profile);
  }

  void take_differences(const std::string& file, const std::string& recording, Profile& profile) {
    const auto [previous, is_first] = previous_.try_emplace(kind_of(profile) + recording, profile);
    if (is_first) {
      return;
    }
    const std::size_t column = profile.find_column("alloc_space").value_or(0);
    if (profile.total(column) < previous->second.total(column)) {
      warn_(file +
            " counts less than the profile before it, as after a restart; what fell is uploaded as zero");
    }
    Profile growth = profile::growth_since(profile, previous->second);
    previous->second = std::exchange(profile, std::move(growth));
  }

  // The server takes times from an hour back to ten minutes ahead. Returns whether the time had to move.
  bool fit_time(Profile& profile) {
    using namespace std::chrono_literals;
    const std::int64_t now = base::unix_now_ns();
    const bool fits = profile.time_nanos > now - std::chrono::nanoseconds(55min).count() &&
                      profile.time_nanos < now + std::chrono::nanoseconds(9min).count();
    profile.duration_nanos = std::clamp<std::int64_t>(profile.duration_nanos, 0, now);
    if (profile.time_nanos > 0 && (fits || options_.keep_time)) {
      return false;
    }
    if (profile.time_nanos > 0) {
      warn_(
          "the server takes only the last hour, so profiles from other times are filed under the present; "
          "--keep-time prevents that");
    }
    profile.time_nanos = std::max(now, next_free_time_);
    return true;
  }

  const PushFilesOptions& options_;
  fs::path binary_;
  const Warn& warn_;
  UploadMaker maker_;
  symbolize::Symbolizer symbolizer_;
  std::map<std::string, Profile> previous_;
  std::int64_t next_free_time_ = 0;
};

class Sender {
 public:
  Sender(const PushOptions& push, const Warn& warn)
      : client_(push, warn), schedule_(push.first_backoff), patience_(push.patience) {}

  // Returns the last reply.
  Reply send(const Upload& upload) {
    std::optional<base::Clock::time_point> deadline;
    while (true) {
      std::this_thread::sleep_until(next_);
      Reply reply = client_.send(upload);
      const Schedule::Step step = schedule_.after(upload, reply);
      next_ = base::Clock::now() + step.pause;
      deadline = deadline.value_or(base::Clock::now() + patience_);
      if (!step.retry || reply.verdict == Verdict::misconfigured || next_ > *deadline) {
        return reply;
      }
    }
  }

  std::string url() const { return client_.url(); }

 private:
  PushClient client_;
  Schedule schedule_;
  std::chrono::nanoseconds patience_;
  base::Clock::time_point next_;
};

}  // namespace

void push_files(const PushOptions& push, const PushFilesOptions& files, std::ostream& out, const Warn& warn) {
  Sender sender(push, warn);
  std::vector<std::string> inputs = files.inputs;
  Preparer preparer(push, files, load::take_binary(inputs), warn);
  std::vector<std::pair<std::string, std::vector<Upload>>> prepared;
  for (const std::string& input : inputs) {
    for (const fs::path& file : files_of(input)) {
      prepared.emplace_back(file, preparer.prepare(file, input));
    }
  }
  for (const auto& [file, uploads] : prepared) {
    for (std::size_t sent = 0; sent < uploads.size(); ++sent) {
      const Reply reply = sender.send(uploads[sent]);
      if (reply.verdict != Verdict::accepted) {
        const std::string part =
            sent == 0 ? "" : fmt::format(" (after {} of its {} pieces were accepted)", sent, uploads.size());
        throw Error(fmt::format("cannot upload {} to {}{}: {}", file, sender.url(), part, reply.problem));
      }
    }
    const auto count = static_cast<std::int64_t>(uploads.size());
    out << printable(file)
        << (count == 0 ? ": no samples to upload" : ": uploaded in " + counted(count, "request")) << '\n'
        << std::flush;
  }
}

void push_spool(const PushOptions& push, std::ostream& out, const Warn& warn) {
  Sender sender(push, warn);
  if (!fs::is_directory(push.spool)) {
    throw Error(push.spool.string() + " is not a folder. A recording's spool is spool/ in its output folder");
  }
  Spool spool(push.spool, sender.url(), push.tenant, push.spool_bytes);
  std::int64_t sent = 0;
  std::int64_t lost = 0;
  for (std::optional<Spool::Claim> claim(std::in_place, spool); *claim; claim.emplace(spool)) {
    const std::optional<Upload> upload = claim->read();
    const Reply reply =
        upload ? sender.send(*upload) : Reply{.verdict = Verdict::refused, .problem = "it is damaged"};
    const std::string message =
        fmt::format("cannot upload {} to {}: {}", claim->file().string(), sender.url(), reply.problem);
    // Here, unlike in a recorder, somebody is at hand to mend the credentials.
    const bool is_hopeless = reply.verdict == Verdict::refused && reply.status != 401 && reply.status != 403;
    if (reply.verdict == Verdict::accepted) {
      ++sent;
    } else if (is_hopeless) {
      warn(message);
      ++lost;
    } else {
      throw Error(message);
    }
    claim->remove();
  }
  out << fmt::format("{}: sent {} for this URL and tenant\n", printable(push.spool.string()),
                     counted(sent, "upload"));
  if (const std::int64_t others = spool.count_for_others(); others > 0) {
    warn(fmt::format(
        "{} still holds {} for another URL or tenant; give the --url and --tenant of the recording",
        printable(push.spool.string()), counted(others, "upload")));
  }
  if (lost > 0) {
    throw Error(fmt::format("removed {} that can never be accepted", counted(lost, "upload")));
  }
}

}  // namespace pprofkit::exports
