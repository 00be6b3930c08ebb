#include "viewer/page.hpp"

#include <openssl/evp.h>

#include <algorithm>

#include <pprofkit/profile/gzip.hpp>

#include "viewer/call_graph.hpp"
#include "viewer/encode.hpp"
#include "viewer/shrink.hpp"
#include "viewer/sources.hpp"

namespace pprofkit::viewer {
namespace {

constexpr std::string_view data_element = R"(<script id="data" type="application/octet-stream">)";

// Roughly what each takes in the file, to tell which part to shrink.
constexpr std::size_t bytes_per_timeline_item = 8;
constexpr std::size_t bytes_per_row = 30;

constexpr std::size_t fewest_stacks = 16;

std::string base64(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

// False if nothing is left to merge.
bool shrink_largest_part(Document& document) {
  std::size_t rows = 0;
  for_each_set(document, [&](const SampleSet& set) { rows += set.rows.size(); });
  const std::size_t stacks =
      document.kept_stacks > 0 ? document.kept_stacks : std::min(rows, document.tables->stack_count());
  const bool can_shrink_samples = stacks > fewest_stacks;
  std::optional<Timeline>& timeline = document.timeline;
  if (timeline && timeline->resolution <= timeline->duration && size_of(*timeline) > 0 &&
      (!can_shrink_samples || size_of(*timeline) * bytes_per_timeline_item > stacks * bytes_per_row)) {
    shrink_timeline(*timeline, size_of(*timeline) * 2 / 3);
    return true;
  }
  if (can_shrink_samples) {
    shrink_samples(document, stacks / 3);
  }
  return can_shrink_samples;
}

}  // namespace

std::string make_report(Document document, std::size_t size_limit) {
  embed_call_graphs(document);
  document.saved_instructions = document.instructions.costliest(size_limit / 4);
  embed_sources(document, size_limit * 2 / 3);
  if (document.timeline) {
    shrink_timeline(*document.timeline, size_limit / bytes_per_timeline_item);
  }
  std::string page(empty_page());
  std::string data;
  do {
    data = base64(profile::gzip(encode(document, std::nullopt)));
  } while (page.size() + data.size() > size_limit && shrink_largest_part(document));
  return page.insert(page.find(data_element) + data_element.size(), data);
}

}  // namespace pprofkit::viewer
