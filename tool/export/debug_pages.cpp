#include "export/debug_pages.hpp"

#include <array>

#include <fmt/core.h>
#include <pprofkit/profile/text.hpp>

namespace pprofkit::exports {
namespace {

std::string heap_counts(std::span<const std::int64_t> values) {
  return fmt::format("{}: {} [{}: {}] @", values[2], values[3], values[0], values[1]);
}

}  // namespace

std::string index_page(const record::LiveRecording& recording) {
  std::string rows;
  for (const run::Endpoint& entry : run::all_endpoints) {
    if (recording.records(entry.mode)) {
      rows += fmt::format("<tr><td><a href=\"{0}{1}\">{0}</a><td>{2}\n", entry.name, entry.example_query,
                          entry.help_html);
    } else {
      rows += fmt::format("<tr><td>{}<td>Off: needs the mode <code>{}</code>.\n", entry.name,
                          run::mode_name(entry.mode));
    }
  }
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>/debug/pprof/</title>
<style>:root {{ color-scheme: light dark; font-family: system-ui }} td {{ padding: 0.2em 2em 0.2em 0 }}</style>
<h1>/debug/pprof/</h1>
<table>
{}<tr><td><a href="cmdline">cmdline</a><td>The program's arguments, separated by NUL.
<tr><td><a href="symbol">symbol</a><td>The names of addresses, given as <code>0x1234+0x5678</code>.
</table>
<p>Open a download with <code>pprofkit view FILE</code>, or give its URL to <code>pprof</code>.
</html>
)",
                     rows);
}

std::string heap_as_text(const profile::Profile& heap) {
  const std::array totals{heap.total(0), heap.total(1), heap.total(2), heap.total(3)};
  // This kind tells a reader that the values need no scaling.
  std::string text = "heap profile: " + heap_counts(totals) + " heapprofile\n";
  for (const profile::Sample sample : heap.samples) {
    text += heap_counts(sample.values);
    std::string frames;
    for (const profile::LocationId id : sample.stack) {
      const profile::Location& location = heap.locations[id];
      // The format holds return addresses.
      text += fmt::format(" {:#x}", location.address + 1);
      for (const profile::Line& line : location.lines) {
        frames += fmt::format("#\t{:#x}\t{}\t{}:{}\n", location.address,
                              printable(heap.function_name(line.function)),
                              printable(heap.strings[heap.functions[line.function].file]), line.line);
      }
    }
    text.append("\n").append(frames).append("\n");
  }
  text += "MAPPED_LIBRARIES:\n";
  for (const profile::Mapping& mapping : heap.mappings) {
    text += fmt::format("{:x}-{:x} r-xp {:08x} 00:00 0 {}\n", mapping.start, mapping.limit, mapping.offset,
                        printable(heap.strings[mapping.file]));
  }
  return text;
}

}  // namespace pprofkit::exports
