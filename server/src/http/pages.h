#pragma once

#include <span>
#include <string_view>

namespace orrery::server {

// A file that is compiled into the server.
struct StaticFile {
  std::string_view name;
  std::string_view etag;
  std::string_view bytes;
};

// The explorer's files, or none in a build without it. cmake/embed.cmake writes the definition.
std::span<const StaticFile> ExplorerFiles();

}  // namespace orrery::server
