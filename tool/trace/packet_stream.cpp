#include "trace/packet_stream.hpp"

#include <algorithm>
#include <utility>

#include <google/protobuf/io/coded_stream.h>

#include "trace/layout.hpp"

namespace pprofkit::trace {
namespace {

using google::protobuf::io::CodedOutputStream;

constexpr std::size_t piece_size = 256 * 1024;
constexpr std::uint32_t sequence_id = 1;
constexpr std::uint32_t state_cleared = 1;
constexpr std::uint32_t needs_state = 2;

// Under 128, so that each length in a slice's packet takes one byte.
constexpr std::size_t largest_slice_packet = 64;
constexpr std::size_t largest_packet_header = 11;

std::uint8_t* put_number(std::uint32_t field, std::uint64_t value, std::uint8_t* out) {
  return CodedOutputStream::WriteVarint64ToArray(value, CodedOutputStream::WriteTagToArray(field << 3U, out));
}

// Returns the place of the length.
std::uint8_t* open_message(std::uint32_t field, std::uint8_t* out) {
  return CodedOutputStream::WriteTagToArray((field << 3U) | 2U, out);
}

}  // namespace

PacketStream::PacketStream(std::function<void(std::string_view)> write_bytes)
    : write_bytes_(std::move(write_bytes)), buffer_(piece_size) {
  wire::TracePacket& first = start();
  first.set_sequence_flags(state_cleared | needs_state);
  first.mutable_record()->set_format_version(format_version);
  first.mutable_record()->set_frames_have_own_lines(true);
  send();
}

void PacketStream::slice_begin(std::uint64_t track, std::int64_t time, std::uint64_t name_iid,
                               bool has_location) {
  slice_event(wire::TrackEvent::SLICE_BEGIN, track, time, name_iid, has_location);
}

void PacketStream::slice_end(std::uint64_t track, std::int64_t time) {
  slice_event(wire::TrackEvent::SLICE_END, track, time, 0, false);
}

void PacketStream::slice_event(wire::TrackEvent::Type type, std::uint64_t track, std::int64_t time,
                               std::uint64_t name_iid, bool has_location) {
  std::uint8_t* packet_length = open_message(wire::Trace::kPacketFieldNumber, room_for(largest_slice_packet));
  std::uint8_t* out = put_number(wire::TracePacket::kTimestampFieldNumber, time, packet_length + 1);
  out = put_number(wire::TracePacket::kTrustedPacketSequenceIdFieldNumber, sequence_id, out);
  if (name_iid != 0) {
    out = put_number(wire::TracePacket::kSequenceFlagsFieldNumber, needs_state, out);
  }
  std::uint8_t* event_length = open_message(wire::TracePacket::kTrackEventFieldNumber, out);
  out = put_number(wire::TrackEvent::kTypeFieldNumber, type, event_length + 1);
  out = put_number(wire::TrackEvent::kTrackUuidFieldNumber, track, out);
  if (name_iid != 0) {
    out = put_number(wire::TrackEvent::kNameIidFieldNumber, name_iid, out);
  }
  if (has_location) {
    out = put_number(wire::TrackEvent::kSourceLocationIidFieldNumber, name_iid, out);
  }
  *event_length = out - event_length - 1;
  *packet_length = out - packet_length - 1;
  used_ = out - buffer_.data();
}

wire::TracePacket& PacketStream::start() {
  packet_.Clear();
  packet_.set_trusted_packet_sequence_id(sequence_id);
  packet_.set_sequence_flags(needs_state);
  return packet_;
}

wire::TracePacket& PacketStream::start(std::int64_t time) {
  start().set_timestamp(time);
  return packet_;
}

wire::TrackEvent& PacketStream::start_event(wire::TrackEvent::Type type, std::uint64_t track,
                                            std::int64_t time) {
  wire::TrackEvent& event = *start(time).mutable_track_event();
  event.set_type(type);
  event.set_track_uuid(track);
  return event;
}

void PacketStream::send() {
  const std::size_t size = packet_.ByteSizeLong();
  std::uint8_t* out = open_message(wire::Trace::kPacketFieldNumber, room_for(size + largest_packet_header));
  out = packet_.SerializeWithCachedSizesToArray(CodedOutputStream::WriteVarint64ToArray(size, out));
  used_ = out - buffer_.data();
}

void PacketStream::record(const Event& event) {
  wire::Record::Event& record = *start(event.time).mutable_record()->mutable_event();
  record.set_kind(static_cast<std::uint32_t>(event.kind));
  record.set_thread(event.thread);
  if (event.name != no_name) {
    record.set_name(event.name);
  }
  if (event.labels != 0) {
    record.set_labels(event.labels);
  }
  if (event.duration != 0) {
    record.set_duration(event.duration);
  }
  if (event.value != 0) {
    record.set_value(event.value);
  }
  if (event.bytes != 0) {
    record.set_bytes(event.bytes);
  }
  if (event.id != 0) {
    record.set_id(event.id);
  }
  if (event.number != 0) {
    record.set_number(event.number);
  }
  send();
}

void PacketStream::counter(std::uint64_t track, std::int64_t time, double value) {
  start_event(wire::TrackEvent::COUNTER, track, time).set_double_counter_value(value);
  send();
}

std::uint64_t PacketStream::new_uuid() {
  return std::exchange(next_uuid_, next_uuid_ + 2);
}

wire::TrackDescriptor& PacketStream::start_track(std::uint64_t parent, const std::string& name) {
  wire::TrackDescriptor& track = *start().mutable_track_descriptor();
  track.set_uuid(new_uuid());
  track.set_parent_uuid(parent);
  track.set_name(name);
  return track;
}

std::uint64_t PacketStream::new_track(std::uint64_t parent, const std::string& name) {
  const std::uint64_t uuid = start_track(parent, name).uuid();
  send();
  return uuid;
}

std::uint64_t PacketStream::new_counter_track(std::uint64_t parent, const std::string& name,
                                              wire::TrackDescriptor::Counter::Unit unit) {
  wire::TrackDescriptor& track = start_track(parent, name);
  track.mutable_counter()->set_unit(unit);
  send();
  return track.uuid();
}

void PacketStream::flush() {
  if (const std::size_t size = std::exchange(used_, 0); size != 0) {
    write_bytes_({reinterpret_cast<const char*>(buffer_.data()), size});
  }
}

std::uint8_t* PacketStream::room_for(std::size_t size) {
  if (used_ + size > buffer_.size()) {
    flush();
    buffer_.resize(std::max(size, buffer_.size()));
  }
  return buffer_.data() + used_;
}

}  // namespace pprofkit::trace
