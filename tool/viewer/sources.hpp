#pragma once

#include <cstddef>
#include <optional>

#include "viewer/document.hpp"

namespace pprofkit::viewer {

// A file that one of the document's frames names, if it lies under a source root.
std::optional<SourceFile> read_source(const Document& document, StringId file);

// Fills document.sources, the files with the costliest samples first, up to this many bytes.
void embed_sources(Document& document, std::size_t limit);

}  // namespace pprofkit::viewer
