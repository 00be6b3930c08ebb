#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/gzip.hpp>
#include <pprofkit/profile/limits.hpp>
#include <pprofkit/profile/pprof.hpp>

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <unordered_map>

#include "checks.hpp"
#include "profile.pb.h"

// The rows of the tables are parsed one at a time into a reused message. Parsing the whole Profile message
// would take several times the memory, and would pass every limit before one could be checked.
namespace pprofkit::profile {
namespace {

// The low three bits of a field's tag; the others are its number.
enum WireType : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

[[noreturn]] void throw_invalid(const std::string& cause) {
  throw Error("not a valid pprof profile: " + cause + "; it may be cut short or damaged");
}

template <typename Message>
void parse(Message& message, std::string_view bytes) {
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw_invalid("a record is not well-formed protobuf");
  }
}

struct Field {
  int number = 0;
  std::string_view whole;
  std::string_view payload;  // Of a length-delimited field.
  bool is_delimited = false;
};

// Sets `length` for a delimited field.
bool skip_value(google::protobuf::io::CodedInputStream& input, std::uint32_t type, int& length) {
  std::uint64_t number = 0;
  switch (type) {
    case varint:
      return input.ReadVarint64(&number);
    case delimited:
      return input.ReadVarintSizeAsInt(&length) && input.Skip(length);
    default:
      return (type == fixed64 || type == fixed32) && input.Skip(type == fixed64 ? 8 : 4);
  }
}

template <typename Visit>
void for_each_field(std::string_view bytes, Visit visit) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  for (std::size_t start = 0; start < bytes.size(); start = input.CurrentPosition()) {
    const std::uint32_t tag = input.ReadTag();
    const auto number = static_cast<int>(tag >> 3U);
    int length = 0;
    if (!skip_value(input, tag & 7U, length) || number == 0) {
      throw_invalid("the field at byte " + std::to_string(start) + " is incomplete");
    }
    check_limit(length, limits::record_bytes, "bytes in one record");
    const std::size_t end = input.CurrentPosition();
    visit(Field{number, bytes.substr(start, end - start), bytes.substr(end - length, length),
                (tag & 7U) == delimited});
  }
}

// Turns a file's ids into positions. Most files count from 1, which needs no lookup.
class IdTable {
 public:
  explicit IdTable(const char* kind) : kind_(kind) {}

  void add(std::uint64_t id) {
    if (id == 0 || find(id)) {
      throw_invalid(std::string(kind_) + " id " + std::to_string(id) + " is reserved or repeated");
    }
    if (id == sequential_ + 1 && others_.empty()) {
      ++sequential_;
    } else {
      others_.emplace(id, sequential_ + others_.size());
    }
  }

  std::optional<std::uint32_t> find(std::uint64_t id) const {
    if (id - 1 < sequential_) {
      return id - 1;
    }
    const auto found = others_.find(id);
    return found == others_.end() ? std::nullopt : std::optional(found->second);
  }

  std::uint32_t at(std::uint64_t id) const {
    return id - 1 < sequential_ ? static_cast<std::uint32_t>(id - 1) : look_up(id);
  }

 private:
  std::uint32_t look_up(std::uint64_t id) const {
    const auto position = find(id);
    if (!position) {
      throw_invalid(std::string(kind_) + " " + std::to_string(id) + " is used but not defined");
    }
    return *position;
  }

  const char* kind_;
  std::uint64_t sequential_ = 0;
  std::unordered_map<std::uint64_t, std::uint32_t> others_;
};

class Decoder {
 public:
  Decoder(std::string_view bytes, Samples memory) : bytes_(bytes) {
    profile_.samples = std::move(memory);
    profile_.samples.clear();
  }

  // Fields come in any order, so each pass reads what the next one refers to.
  Profile decode() && {
    for_each_field(bytes_, [&](const Field& field) { survey(field); });
    if (strings_.empty()) {
      throw_invalid("it has no string table");
    }
    read_header();
    for_each_field(bytes_, [&](const Field& field) {
      if (field.number == wire::Profile::kMappingFieldNumber) {
        read_mapping(field.payload);
      } else if (field.number == wire::Profile::kFunctionFieldNumber) {
        read_function(field.payload);
      }
    });
    for_each_field(bytes_, [&](const Field& field) {
      if (field.number == wire::Profile::kLocationFieldNumber) {
        read_location(field.payload);
      }
    });
    // A value or a frame takes at least one byte, and memory that is only reserved costs nothing.
    const std::size_t width = profile_.sample_types.size();
    profile_.samples.reserve(std::min(sample_count_, sample_bytes_ / (width + 1)), width, sample_bytes_);
    for_each_field(bytes_, [&](const Field& field) {
      if (field.number == wire::Profile::kSampleFieldNumber) {
        read_sample(field.payload);
      }
    });
    validate(profile_);
    return std::move(profile_);
  }

 private:
  void survey(const Field& field) {
    if (field.number <= wire::Profile::kStringTableFieldNumber && !field.is_delimited) {
      throw_invalid("field " + std::to_string(field.number) + " has the wrong type");
    }
    switch (field.number) {
      case wire::Profile::kSampleFieldNumber:
        check_limit(++sample_count_, limits::samples, "samples");
        sample_bytes_ += field.payload.size();
        break;
      case wire::Profile::kMappingFieldNumber:
      case wire::Profile::kLocationFieldNumber:
      case wire::Profile::kFunctionFieldNumber:
        check_limit(++row_count_, limits::table_rows, "mappings, locations and functions");
        break;
      case wire::Profile::kStringTableFieldNumber:
        if (strings_.empty() && !field.payload.empty()) {
          throw_invalid("its first string is not the empty one");
        }
        strings_.push_back(profile_.strings.intern(field.payload));
        check_limit(strings_.size(), limits::table_rows, "strings");
        break;
      case wire::Profile::kSampleTypeFieldNumber:
        check_limit(++type_count_, limits::sample_types, "sample types");
        header_bytes_ += field.whole;
        break;
      case wire::Profile::kTimeNanosFieldNumber:
        if (has_time_) {
          throw Error("several pprof profiles were joined end to end; pass them as separate files instead");
        }
        has_time_ = field.whole.back() != 0;
        [[fallthrough]];
      default:
        if (field.number <= wire::Profile::kDocUrlFieldNumber) {
          header_bytes_ += field.whole;
          check_limit(header_bytes_.size(), limits::record_bytes, "bytes in one record");
        }
    }
  }

  StringId string_id(std::int64_t index) const {
    if (static_cast<std::uint64_t>(index) >= strings_.size()) {
      throw_invalid("string " + std::to_string(index) + " is used but not defined");
    }
    return strings_[index];
  }

  std::string header_text(std::int64_t index) {
    const std::string& text = profile_.strings[string_id(index)];
    header_text_bytes_ += text.size() + sizeof(std::string);
    check_limit(header_text_bytes_, limits::record_bytes, "bytes of comments and type names");
    return text;
  }

  ValueType value_type(const wire::ValueType& type) {
    return {header_text(type.type()), header_text(type.unit())};
  }

  void read_header() {
    wire::Profile header;
    parse(header, header_bytes_);
    for (const wire::ValueType& type : header.sample_type()) {
      profile_.sample_types.push_back(value_type(type));
    }
    for (const std::int64_t comment : header.comment()) {
      profile_.comments.push_back(header_text(comment));
    }
    profile_.default_sample_type = header_text(header.default_sample_type());
    profile_.period_type = value_type(header.period_type());
    profile_.period = header.period();
    profile_.time_nanos = header.time_nanos();
    profile_.duration_nanos = header.duration_nanos();
    profile_.doc_url = header_text(header.doc_url());
    profile_.drop_frames = header_text(header.drop_frames());
    profile_.keep_frames = header_text(header.keep_frames());
  }

  void read_mapping(std::string_view bytes) {
    wire::Mapping row;
    parse(row, bytes);
    mappings_.add(row.id());
    profile_.mappings.push_back({row.memory_start(), row.memory_limit(), row.file_offset(),
                                 string_id(row.filename()), string_id(row.build_id()), row.has_functions(),
                                 row.has_filenames(), row.has_line_numbers(), row.has_inline_frames()});
  }

  void read_function(std::string_view bytes) {
    wire::Function row;
    parse(row, bytes);
    functions_.add(row.id());
    profile_.functions.push_back(
        {string_id(row.name()), string_id(row.system_name()), string_id(row.filename()), row.start_line()});
  }

  void read_location(std::string_view bytes) {
    check_nested_count(bytes, wire::Location::kLineFieldNumber, limits::inline_depth,
                       "inlined calls at one address");
    parse(location_, bytes);
    locations_.add(location_.id());
    Location& location = profile_.locations.emplace_back();
    location.mapping = mappings_.find(location_.mapping_id()).value_or(no_mapping);
    location.address = location_.address();
    location.is_folded = location_.is_folded();
    location.lines.reserve(location_.line_size());
    for (const wire::Line& line : location_.line()) {
      location.lines.push_back({functions_.at(line.function_id()), line.line(), line.column()});
    }
  }

  void read_sample(std::string_view bytes) {
    check_nested_count(bytes, wire::Sample::kLabelFieldNumber, limits::labels_per_sample,
                       "labels on one sample");
    parse(sample_, bytes);
    check_limit(sample_.location_id_size(), limits::stack_depth, "frames in one stack");
    check_value_count(sample_.value_size(), profile_.sample_types.size());
    stack_.resize(sample_.location_id_size());
    std::ranges::transform(sample_.location_id(), stack_.begin(),
                           [&](std::uint64_t id) { return locations_.at(id); });
    labels_.clear();
    for (const wire::Label& label : sample_.label()) {
      if (string_id(label.str()) != empty_string) {
        labels_.push_back({.key = string_id(label.key()), .text = string_id(label.str())});
      } else if (label.num() != 0 || label.num_unit() != 0) {
        labels_.push_back(
            {.key = string_id(label.key()), .number = label.num(), .unit = string_id(label.num_unit())});
      }
    }
    profile_.samples.push_back({stack_,
                                {sample_.value().data(), profile_.sample_types.size()},
                                labels_.empty() ? no_labels : profile_.label_sets.intern(labels_)});
  }

  // Two bytes of input can make protobuf allocate a whole message, so count them before it does.
  static void check_nested_count(std::string_view bytes, int number, std::size_t limit, const char* what) {
    if (bytes.size() > 2 * limit) {
      std::size_t count = 0;
      for_each_field(bytes, [&](const Field& field) { count += field.number == number ? 1 : 0; });
      check_limit(count, limit, what);
    }
  }

  std::string_view bytes_;
  Profile profile_;
  std::vector<StringId> strings_;
  IdTable mappings_{"mapping"};
  IdTable functions_{"function"};
  IdTable locations_{"location"};

  std::string header_bytes_;
  std::size_t header_text_bytes_ = 0;
  std::size_t type_count_ = 0;
  std::size_t row_count_ = 0;
  std::size_t sample_count_ = 0;
  std::size_t sample_bytes_ = 0;
  bool has_time_ = false;

  wire::Location location_;
  wire::Sample sample_;
  std::vector<LocationId> stack_;
  std::vector<Label> labels_;
};

}  // namespace

void decode_pprof(std::string_view bytes, Profile& reused) {
  Samples memory = std::exchange(reused, {}).samples;
  check_limit(bytes.size(), limits::input_bytes, "bytes");
  const std::string plain = is_gzip(bytes) ? gunzip(bytes) : "";
  reused = Decoder(is_gzip(bytes) ? plain : bytes, std::move(memory)).decode();
}

Profile decode_pprof(std::string_view bytes) {
  Profile profile;
  decode_pprof(bytes, profile);
  return profile;
}

Profile read_pprof(const std::filesystem::path& file) {
  const std::string bytes = read_file(file);
  try {
    return decode_pprof(bytes);
  } catch (const Error& error) {
    throw Error(file.string() + ": " + error.what());
  }
}

}  // namespace pprofkit::profile
