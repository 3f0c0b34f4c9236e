#include "cluster/blobs/object_store.h"

#include "cluster/blobs/s3_store.h"
#include "durable/file_system.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

class DirectoryStore final : public ObjectStore {
 public:
  DirectoryStore(const std::string& directory, const std::string& folder)
      : folder_(directory + "/" + folder) {}

  // Only this makes a directory. So a node whose mount has gone fails, and doesn't fill its own
  // disk.
  void MakeFolder() override { MakeDirectories(files_, folder_); }

  void Put(const std::string& name, std::string_view bytes, const Stop& /*stop*/) override {
    WriteFile(files_, PathOf(name), bytes);
    files_.SyncDirectory(folder_);
  }

  std::string Get(const std::string& name, const Stop& /*stop*/) override {
    const std::unique_ptr<File> file = files_.Open(PathOf(name), FileSystem::Mode::kRead);
    std::string bytes(file->Size(), '\0');
    bytes.resize(file->Read(0, bytes));
    return bytes;
  }

  std::vector<std::string> List(const Stop& /*stop*/) override { return files_.List(folder_); }
  void Delete(const std::string& name, const Stop& /*stop*/) override {
    files_.Remove(PathOf(name));
  }

 private:
  std::string PathOf(const std::string& name) const { return folder_ + "/" + name; }

  FileSystem& files_ = FileSystem::Real();
  const std::string folder_;
};

}  // namespace

std::unique_ptr<ObjectStore> ObjectStore::At(const std::string& location,
                                             const std::string& folder) {
  constexpr std::string_view kScheme = "s3://";
  if (location.starts_with(kScheme)) return NewS3Store(location.substr(kScheme.size()), folder);
  if (location.find("://") != std::string::npos) {
    internal::Fail(Reason::kInvalidValue, "--blobs takes s3://BUCKET/PREFIX or a directory, not ",
                   internal::Excerpt(location),
                   "; for another store that speaks S3, set AWS_ENDPOINT_URL");
  }
  return std::make_unique<DirectoryStore>(location, folder);
}

}  // namespace orrery::server
