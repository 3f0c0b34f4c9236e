#include "transport/reflection.h"

#include <algorithm>
#include <vector>

#include "absl/status/status.h"

#include "codec/wire.h"
#include "google/protobuf/descriptor.pb.h"
#include "google/protobuf/unknown_field_set.h"
#include "orrery/v1/service.pb.h"

namespace orrery::server {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;

// The numbers of the fields in reflection.proto.
enum ReflectionRequest { kFileByName = 3, kFileWithSymbol = 4, kListServices = 7 };
enum ReflectionResponse { kOriginalRequest = 2, kFiles = 4, kServices = 6, kReflectionError = 7 };

std::string Services() {
  const std::string ours(v1::Call::descriptor()->file()->service(0)->full_name());
  internal::Encoder list;
  for (const std::string& name : {std::string("grpc.health.v1.Health"), ours}) {
    if (DescriptorPool::generated_pool()->FindServiceByName(name) == nullptr) continue;
    internal::Encoder service;
    codec::PutBytesField(1, name, service);
    codec::PutBytesField(1, service.bytes, list);
  }
  return list.bytes;
}

std::string FileAndImports(const FileDescriptor* first) {
  internal::Encoder list;
  std::vector<const FileDescriptor*> files = {first};
  for (std::size_t next = 0; next < files.size(); ++next) {
    const FileDescriptor& file = *files[next];
    google::protobuf::FileDescriptorProto description;
    file.CopyTo(&description);
    codec::PutBytesField(1, description.SerializeAsString(), list);
    for (int i = 0; i < file.dependency_count(); ++i) {
      if (std::find(files.begin(), files.end(), file.dependency(i)) == files.end())
        files.push_back(file.dependency(i));
    }
  }
  return list.bytes;
}

}  // namespace

std::string Reflect(const std::string& request) {
  internal::Encoder response;
  google::protobuf::UnknownFieldSet fields;
  if (fields.ParseFromString(request)) codec::PutBytesField(kOriginalRequest, request, response);
  const DescriptorPool& known = *DescriptorPool::generated_pool();
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) continue;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): later versions give a view.
    const std::string name(field.length_delimited());
    const FileDescriptor* file = field.number() == kFileByName ? known.FindFileByName(name)
                                 : field.number() == kFileWithSymbol
                                     ? known.FindFileContainingSymbol(name)
                                     : nullptr;
    if (file == nullptr && field.number() != kListServices) continue;
    file != nullptr ? codec::PutBytesField(kFiles, FileAndImports(file), response)
                    : codec::PutBytesField(kServices, Services(), response);
    return response.bytes;
  }
  internal::Encoder error;
  codec::PutNumberField(1, static_cast<int>(absl::StatusCode::kNotFound), error);
  codec::PutBytesField(2, "the server has no such file, symbol or extension", error);
  codec::PutBytesField(kReflectionError, error.bytes, response);
  return response.bytes;
}

}  // namespace orrery::server
