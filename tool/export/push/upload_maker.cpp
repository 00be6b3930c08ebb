#include "export/push/upload_maker.hpp"

#include <algorithm>
#include <cctype>
#include <random>
#include <utility>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/filter.hpp>
#include <pprofkit/profile/gzip.hpp>
#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/raw_profile.hpp>
#include <pprofkit/profile/text.hpp>

#include "export/push/pieces.hpp"
#include "net/client.hpp"
#include "push/push.pb.h"
#include "run/modes.hpp"

namespace pprofkit::exports {
namespace {

using profile::Profile;

void check_service(const PushOptions& options) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-' || c == '/';
  };
  if (options.service.empty()) {
    throw Error("uploads need the name of the service: add --service NAME");
  }
  if (!std::ranges::all_of(options.service, is_allowed) || options.service.size() > 2048) {
    throw Error(
        fmt::format("'{}' cannot be a service name: use letters, digits and _ . - /", options.service));
  }
}

// Returns the options with legal label names.
PushOptions checked(PushOptions options) {
  check_service(options);
  if (options.labels.size() > LabelLimiter::max_labels) {
    throw Error(fmt::format("the server allows only {} labels besides its own", LabelLimiter::max_labels));
  }
  for (const auto& [name, value] : std::exchange(options.labels, {})) {
    const std::string legal = legal_label_name(name);
    if (legal == "service_name" || legal == "pyroscope_spy" || !options.labels.emplace(legal, value).second) {
      throw Error(
          fmt::format("the label '{}' would be sent as '{}', which is taken; rename it", name, legal));
    }
    if (value.empty() || value.size() > 2048 || !is_valid_utf8(value)) {
      throw Error(fmt::format("the label '{}' needs a value of 1 to 2048 bytes of UTF-8", name));
    }
    if (options.api == PushApi::ingest && value.find_first_of(",}") != std::string::npos) {
      throw Error(fmt::format(
          "/ingest cannot carry the , or }} in the label '{}'; change it or use the Push API", name));
    }
  }
  return options;
}

// As the server names what comes through /ingest, so that both routes file a profile alike.
std::string profile_name(const Profile& profile) {
  if (const std::optional<run::Mode> mode = run::mode_of(profile)) {
    return std::string(run::info(*mode).upload_name);
  }
  for (const profile::ValueType& column : profile.sample_types) {
    const std::string& type = column.type;
    const auto holds = [&](std::string_view part) { return type.find(part) != std::string::npos; };
    if (type == "samples" || holds("cpu")) {
      return std::string(run::info(run::Mode::cpu).upload_name);
    }
    if (holds("alloc_") || holds("inuse_")) {
      return std::string(run::info(run::Mode::mem).upload_name);
    }
  }
  const std::string& last = profile.sample_types.back().type;
  return last == "goroutine" ? "goroutines" : legal_label_name(last);
}

void tidy_header(Profile& profile) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < profile.sample_types.size(); ++column) {
    std::ranges::replace(profile.sample_types[column].type, '-', '_');
    // A server would add up the peaks of successive uploads.
    if (run::describe_sample_type(profile.sample_types[column].type).kind != run::Kind::peak ||
        profile.sample_types.size() == 1) {
      columns.push_back(column);
    }
  }
  profile::select_columns(profile, columns);
  profile::apply_drop_frames(profile);
  profile.drop_frames.clear();
  profile.keep_frames.clear();
  profile.comments.clear();
  profile.doc_url.clear();
}

// One negative value makes the server discard the whole sample. Returns whether there was one.
bool clear_negatives(Profile& profile) {
  bool found = false;
  for (std::size_t index = 0; index < profile.samples.size(); ++index) {
    for (std::int64_t& value : profile.samples.values(index)) {
      found |= value < 0;
      value = std::max<std::int64_t>(value, 0);
    }
  }
  return found;
}

std::string random_uuid() {
  std::random_device random;
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", random(), random() & 0xffff,
                     random() & 0xfff, (random() & 0x3fff) | 0x8000, random() & 0xffff, random());
}

Upload for_push(const PushOptions& options, const std::string& name, const Piece& piece) {
  std::map<std::string, std::string> labels = options.labels;
  labels.insert({{"__name__", name},
                 {"__delta__", "false"},
                 {"service_name", options.service},
                 {"pyroscope_spy", "pprofkit"}});
  wire::PushRequest request;
  wire::RawProfileSeries& series = *request.add_series();
  for (const auto& [label, value] : labels) {
    wire::LabelPair& pair = *series.add_labels();
    pair.set_name(label);
    pair.set_value(value);
  }
  wire::RawSample& sample = *series.add_samples();
  sample.set_raw_profile(profile::gzip(piece.pprof));
  sample.set_id(random_uuid());
  return {.target = "/push.v1.PusherService/Push",
          .content_type = "application/proto",
          .body = request.SerializeAsString()};
}

Upload for_ingest(const PushOptions& options, std::int64_t duration, const Piece& piece) {
  std::string labels;
  for (const auto& [label, value] : options.labels) {
    labels += fmt::format("{}{}={}", labels.empty() ? "" : ",", label, value);
  }
  profile::RawProfile form;
  form.push(profile::gzip(piece.pprof), false);
  Upload upload{.target = fmt::format("/ingest?name={}&from={}&until={}&spyName=pprofkit",
                                      net::percent_encode(options.service + "{" + labels + "}"),
                                      piece.time_nanos, piece.time_nanos + duration)};
  upload.body = form.bytes();
  upload.content_type = form.content_type();
  return upload;
}

}  // namespace

UploadMaker::UploadMaker(const PushOptions& options, Warn warn)
    : options_(checked(options)), warn_(std::move(warn)), limiter_(options_, warn_) {}

std::vector<Upload> UploadMaker::make(Profile profile) {
  if (profile.samples.empty()) {
    return {};
  }
  tidy_header(profile);
  if (clear_negatives(profile)) {
    warn_("negative values were uploaded as zero, as the server takes no others");
  }
  limiter_.apply(profile);
  const std::string name = profile_name(profile);
  const std::int64_t duration = profile.duration_nanos;
  std::vector<Upload> uploads;
  for (const Piece& piece : cut_into_pieces(std::move(profile))) {
    uploads.push_back(options_.api == PushApi::push ? for_push(options_, name, piece)
                                                    : for_ingest(options_, duration, piece));
    uploads.back().profile_bytes = static_cast<std::int64_t>(piece.pprof.size());
  }
  return uploads;
}

}  // namespace pprofkit::exports
