#include "trace/reader.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <pprofkit/profile/error.hpp>

#include "trace/layout.hpp"
#include "trace/trace_builder.hpp"

namespace pprofkit::trace {
namespace {

namespace io = google::protobuf::io;

constexpr std::uint32_t largest_packet = 64U << 20U;
constexpr int block_size = 1 << 20;

// Gives the packets of a stream, gzipped or not.
class PacketReader {
 public:
  enum class Result : std::uint8_t { packet, end, damaged };

  explicit PacketReader(io::ZeroCopyInputStream& bytes) : bytes_(&bytes) {
    const void* data = nullptr;
    int size = 0;
    if (bytes.Next(&data, &size)) {
      const bool is_gzip = size >= 2 && std::memcmp(data, "\x1f\x8b", 2) == 0;
      bytes.BackUp(size);
      if (is_gzip) {
        bytes_ = &gzip_.emplace(&bytes, io::GzipInputStream::GZIP);
      }
    }
  }

  Result next(wire::TracePacket& packet) {
    // A CodedInputStream counts its position in an int.
    if (!input_ || input_->CurrentPosition() > (1 << 30)) {
      input_.reset();
      input_.emplace(bytes_);
    }
    std::uint8_t tag = 0;
    std::uint32_t size = 0;
    if (!input_->ReadRaw(&tag, 1) || !input_->ReadVarint32(&size)) {
      return Result::end;
    }
    if (tag != packet_tag || size > largest_packet) {
      return Result::damaged;
    }
    if (!input_->ReadString(&buffer_, static_cast<int>(size))) {
      return Result::end;
    }
    return packet.ParseFromString(buffer_) ? Result::packet : Result::damaged;
  }

 private:
  io::ZeroCopyInputStream* bytes_;
  std::optional<io::GzipInputStream> gzip_;
  std::optional<io::CodedInputStream> input_;
  std::string buffer_;
};

// Its version is 0 if the stream is not one of pprofkit's traces.
wire::Record read_header(PacketReader& reader) {
  wire::TracePacket packet;
  return reader.next(packet) == PacketReader::Result::packet ? packet.record() : wire::Record();
}

void check_version(std::uint32_t version, const std::string& name) {
  if (version == 0) {
    throw Error(fmt::format(
        "{} is not a trace written by pprofkit. Record one with `pprofkit record --mode trace`, or open "
        "another tool's trace in Perfetto.",
        name));
  }
  if (version > format_version) {
    throw Error(fmt::format("{} is a trace of format {}, and this pprofkit reads up to {}. Update pprofkit.",
                            name, version, format_version));
  }
}

Trace read_packets(io::ZeroCopyInputStream& bytes, const std::string& name, std::size_t memory_limit) {
  PacketReader reader(bytes);
  const wire::Record header = read_header(reader);
  check_version(header.format_version(), name);

  TraceBuilder builder;
  wire::TracePacket packet;
  std::string warning;
  for (std::uint64_t count = 1;; ++count) {
    const PacketReader::Result result = reader.next(packet);
    if (result == PacketReader::Result::end) {
      warning =
          fmt::format("{} was cut short: the trace ends early, and may lack its last CPU samples.", name);
      break;
    }
    if (result == PacketReader::Result::damaged || !builder.add(packet)) {
      throw Error(
          fmt::format("{} is damaged at packet {}. Copy it again, or record a new trace.", name, count));
    }
    if (packet.record().finished()) {
      break;
    }
    if (builder.memory_used() > memory_limit) {
      warning = fmt::format(
          "{} needs more than {} MB of memory, so only its first part was read. Record for a shorter time, "
          "or choose fewer functions.",
          name, memory_limit >> 20U);
      break;
    }
  }
  Trace trace = std::move(builder).finish();
  if (!warning.empty()) {
    trace.warnings.push_back(std::move(warning));
  }
  if (!header.frames_have_own_lines() && !trace.stacks.empty()) {
    trace.warnings.push_back(
        fmt::format("{} is from an earlier pprofkit, which put all of a function's samples on one of its "
                    "lines. The costs "
                    "of functions are right. Record it again for the costs of lines.",
                    name));
  }
  return trace;
}

}  // namespace

bool is_trace_file(const std::filesystem::path& file) {
  // Looking into a pipe would take its first bytes from the next reader.
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) {
    return false;
  }
  const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return false;
  }
  io::FileInputStream bytes(descriptor);
  bytes.SetCloseOnDelete(true);
  PacketReader reader(bytes);
  return read_header(reader).format_version() != 0;
}

bool is_trace(std::string_view bytes) {
  io::ArrayInputStream stream(bytes.data(), static_cast<int>(std::min<std::size_t>(bytes.size(), INT32_MAX)));
  PacketReader reader(stream);
  return read_header(reader).format_version() != 0;
}

Trace read_trace(const std::filesystem::path& file, std::size_t memory_limit) {
  const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    throw Error(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  }
  io::FileInputStream bytes(descriptor, block_size);
  bytes.SetCloseOnDelete(true);
  return read_packets(bytes, file.string(), memory_limit);
}

Trace parse_trace(std::string_view bytes, const std::string& name, std::size_t memory_limit) {
  io::ArrayInputStream stream(bytes.data(), static_cast<int>(std::min<std::size_t>(bytes.size(), INT32_MAX)));
  return read_packets(stream, name, memory_limit);
}

}  // namespace pprofkit::trace
