#include "export/stand_in_rules.hpp"

#include <google/protobuf/unknown_field_set.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>

#include <pprofkit/profile/gzip.hpp>
#include <pprofkit/profile/pprof.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"

namespace pprofkit::test {
namespace {

using profile::Profile;

constexpr std::size_t labels_of_the_server = 7;

void require(bool holds, int status, const std::string& rule) {
  if (!holds) {
    throw Rejection(status, rule);
  }
}

// By field number, so that a mistake in the uploader's .proto file shows.
std::vector<std::string> fields(const std::string& message, int number) {
  google::protobuf::UnknownFieldSet set;
  require(set.ParseFromString(message), 400, "the body is not a protobuf message");
  std::vector<std::string> values;
  for (int i = 0; i < set.field_count(); ++i) {
    if (set.field(i).number() == number &&
        set.field(i).type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      values.emplace_back(set.field(i).length_delimited());
    }
  }
  return values;
}

std::string field(const std::string& message, int number) {
  const std::vector<std::string> values = fields(message, number);
  return values.empty() ? "" : values.back();
}

Submission decode(LabelMap labels, const std::string& pprof, int failure_status) {
  try {
    const std::string plain = profile::is_gzip(pprof) ? profile::gunzip(pprof) : pprof;
    return {std::move(labels), profile::decode_pprof(plain), plain.size()};
  } catch (const Error& error) {
    throw Rejection(failure_status, error.what());
  }
}

std::string derived_name(const Profile& profile) {
  const std::vector<std::pair<std::string, std::string>> rules{{"cpu|^samples$", "process_cpu"},
                                                               {"alloc_|inuse_|^space$|^objects$", "memory"},
                                                               {"mutex_|^contentions$|^delay$", "mutex"},
                                                               {"block_", "block"},
                                                               {"^goroutine$|goroutines", "goroutines"}};
  if (profile.find_column("wall")) {
    return "wall";
  }
  for (const profile::ValueType& type : profile.sample_types) {
    for (const auto& [pattern, name] : rules) {
      if (RE2::PartialMatch(type.type, pattern)) {
        return name;
      }
    }
  }
  return profile.sample_types.empty() ? "" : profile.sample_types.back().type;
}

void check_header(const Submission& submission, int status) {
  using namespace std::chrono_literals;
  const Profile& profile = submission.profile;
  require(submission.bytes <= std::size_t{4} << 20, status, "the profile is over 4 MiB");
  require(!profile.sample_types.empty(), status, "no sample types");
  require(!profile.samples.empty(), status, "no samples");
  require(profile.samples.size() <= 16'000, status, "over 16000 samples");
  for (const profile::ValueType& type : profile.sample_types) {
    require(type.type.find('-') == std::string::npos, status, "a - in a sample type");
  }
  for (profile::StringId id = 0; id < profile.strings.size(); ++id) {
    require(is_valid_utf8(profile.strings[id]), status, "invalid UTF-8");
    require(profile.strings[id].size() <= 65'535, status, "a string is over 65535 bytes");
  }
  const auto age =
      std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(profile.time_nanos);
  require(age <= 1h && age >= -10min, status, "the profile's time is outside the ingestion window");
}

LabelMap series_of(const Submission& submission, profile::LabelSetId id, int status) {
  static const RE2 legal_name("[A-Za-z_][A-Za-z0-9_]*");
  const Profile& profile = submission.profile;
  require(profile.label_sets[id].size() <= 100, status, "over 100 labels on a sample");
  LabelMap series = submission.labels;
  for (const profile::Label& label : profile.label_sets[id]) {
    const std::string& key = profile.strings[label.key];
    const std::string& text = profile.strings[label.text];
    const bool is_span = (key == "span_id" || key == "profile_id") && RE2::FullMatch(text, "[0-9a-fA-F]{16}");
    // As before release 2.1, trace_id is a label like any other.
    if (!label.is_numeric() && !is_span) {
      require(!key.starts_with("__"), status, "the sample label " + key + " is reserved");
      require(series.emplace(key, text).second, status, "the sample label " + key + " would be overridden");
    }
  }
  require(series.size() + labels_of_the_server <= 30, status, "over 30 labels on a series");
  for (const auto& [name, value] : series) {
    require(name.size() <= 1024 && RE2::FullMatch(name, legal_name), status, "invalid label name " + name);
    require(value.size() <= 2048 && is_valid_utf8(value), status, "invalid value of label " + name);
  }
  return series;
}

}  // namespace

std::vector<Submission> read_push(const std::string& body) {
  std::vector<Submission> submissions;
  for (const std::string& series : fields(body, 1)) {
    LabelMap labels;
    for (const std::string& pair : fields(series, 1)) {
      require(labels.emplace(field(pair, 1), field(pair, 2)).second, 400, "a label name is repeated");
    }
    require(labels.contains("__name__"), 400, "no __name__");
    require(labels.contains("service_name"), 400, "no service_name");
    require(labels["__delta__"] == "false", 400, "without __delta__=false, differences are taken twice");
    labels.erase("__delta__");
    for (const std::string& sample : fields(series, 2)) {
      const std::string id = field(sample, 2);
      require(id.empty() || RE2::FullMatch(id, "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"), 400,
              "the ID is no UUID");
      submissions.push_back(decode(labels, field(sample, 1), 500));
    }
  }
  require(!submissions.empty(), 400, "no profiles");
  return submissions;
}

Submission read_ingest(const std::string& name, const std::string& from, const std::string& pprof) {
  LabelMap labels;
  std::string pairs;
  require(RE2::FullMatch(name, R"(([\w./-]+)(?:\{([^}]*)\})?)", &labels["service_name"], &pairs), 400,
          "bad name");
  for (const std::string& pair : base::split(pairs, ',')) {
    std::string key;
    std::string value;
    require(RE2::FullMatch(pair, R"(\s*([\w.]+)\s*=\s*(.*?)\s*)", &key, &value), 400, "bad label in name");
    require(!key.starts_with("__"), 400, "the label " + key + " would be dropped");
    labels[key] = value;
  }
  require(RE2::FullMatch(from, R"(|\d{10}|\d{13}|\d{16}|\d{19})"), 400, "from is no Unix time");
  require(!pprof.empty(), 422, "nothing would be stored");
  Submission submission = decode(std::move(labels), pprof, 422);
  submission.labels["__name__"] = derived_name(submission.profile);
  return submission;
}

std::set<LabelMap> check_submission(const Submission& submission, int failure_status) {
  check_header(submission, failure_status);
  std::set<profile::LabelSetId> used;
  for (const profile::Sample sample : submission.profile.samples) {
    require(std::ranges::min(sample.values) >= 0, failure_status,
            "a sample with a negative value would be lost");
    require(sample.stack.size() <= 1000, failure_status, "a stack would lose its leaf");
    used.insert(sample.labels);
  }
  std::set<LabelMap> all;
  for (const profile::LabelSetId id : used) {
    LabelMap series = series_of(submission, id, failure_status);
    for (const profile::ValueType& type : submission.profile.sample_types) {
      series["__type__"] = type.type;
      all.insert(series);
    }
  }
  return all;
}

}  // namespace pprofkit::test
