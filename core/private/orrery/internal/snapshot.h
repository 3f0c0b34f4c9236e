#pragma once

// A whole world as a stream of bytes: what Save writes, a backup, and a server's checkpoint.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"

#include "orrery/stop.h"

namespace orrery {

class Reader;
class World;

namespace internal {

// Receives the bytes in pieces of up to about a megabyte, and the share of the world that is done.
using ByteSink = absl::FunctionRef<void(std::string_view bytes, double done)>;

// Fills the buffer, or only part of it at the end of the input. Returns the number of bytes.
using ByteSource = absl::FunctionRef<std::size_t(std::span<char> buffer)>;

// All of these fail by throwing. `notes` travel with the world, for whoever hosts it.
void SaveWorld(const Reader& world, std::span<const std::string> notes, ByteSink sink);

struct LoadOptions {
  unsigned threads = 0;
  bool to_the_end = true;  // Nothing may follow the world.
  std::function<void(std::string_view)> note = {};
  Stop stop = {};
};

// The message of kDataLoss and kUnsupportedFormat begins with `what`, and has the offset.
World LoadWorld(ByteSource source, std::string_view what, const LoadOptions& options);

// Fails as LoadWorld would, if the first bytes are enough to tell.
void CheckSnapshotStart(std::string_view start, std::string_view what);

// Fails with kLocked unless the world is between revisions.
void ExpectAtRest(const World& world, const char* action);

// Distinguishes a world from any other that is assigned to the same variable.
using WorldIdentity = std::weak_ptr<const void>;
WorldIdentity IdentityOf(const World& world);
bool HasIdentity(const World& world, const WorldIdentity& identity);

// Like Fork, but also works while a cursor locks the world. Nothing may write through that cursor
// afterwards.
World ForkAsItIs(const World& world);

// These fail with kStorageFailed.
void WriteTo(std::ostream& out, std::string_view bytes);
void Flush(std::ostream& out);
std::size_t ReadFrom(std::istream& in, std::span<char> buffer);

}  // namespace internal
}  // namespace orrery
