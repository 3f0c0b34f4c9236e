// tests/formats/N/protocol.binpb has the descriptors of a release's protocol, and of the values
// that its clusters keep. It is never made anew.

#include <google/protobuf/descriptor.pb.h>

#include <filesystem>
#include <set>

#include "orrery/internal/failure.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

namespace pb = google::protobuf;
using internal::Cat;

// Each is a fact on which some client may rely, by its bytes, its JSON or its generated code.
using Promises = std::set<std::string>;

template <class Holder>
void AddEnums(const std::string& scope, const Holder& holder, Promises& promises) {
  for (const pb::EnumDescriptorProto& type : holder.enum_type()) {
    for (const pb::EnumValueDescriptorProto& value : type.value())
      promises.insert(Cat(scope, ".", type.name(), ".", value.name(), " = ", value.number()));
  }
}

void AddMessage(const std::string& scope, const pb::DescriptorProto& message, Promises& promises) {
  const std::string name = Cat(scope, ".", message.name());
  promises.insert(name);
  for (const pb::FieldDescriptorProto& field : message.field()) {
    promises.insert(
        Cat(name, ".", field.name(), " = ", field.number(), ": label ", field.label(), ", type ",
            field.type(), field.type_name(), ", in oneof ",
            field.has_oneof_index() ? message.oneof_decl(field.oneof_index()).name() : ""));
  }
  AddEnums(name, message, promises);
  for (const pb::DescriptorProto& nested : message.nested_type())
    AddMessage(name, nested, promises);
}

Promises PromisesOf(const pb::FileDescriptorSet& files) {
  Promises promises;
  for (const pb::FileDescriptorProto& file : files.file()) {
    const std::string scope = Cat(file.name(), ": ", file.package());
    AddEnums(scope, file, promises);
    for (const pb::DescriptorProto& message : file.message_type())
      AddMessage(scope, message, promises);
    for (const pb::ServiceDescriptorProto& service : file.service()) {
      for (const pb::MethodDescriptorProto& method : service.method()) {
        promises.insert(Cat(scope, ".", service.name(), ".", method.name(), "(",
                            method.client_streaming() ? "stream " : "", method.input_type(), ") ",
                            method.server_streaming() ? "stream " : "", method.output_type()));
      }
    }
  }
  return promises;
}

std::vector<std::string> Broken(const pb::FileDescriptorSet& released,
                                const pb::FileDescriptorSet& now) {
  const Promises made = PromisesOf(released);
  const Promises kept = PromisesOf(now);
  std::vector<std::string> broken;
  std::set_difference(made.begin(), made.end(), kept.begin(), kept.end(),
                      std::back_inserter(broken));
  return broken;
}

// The service's file comes first.
pb::FileDescriptorSet Current() {
  pb::FileDescriptorSet set;
  EXPECT_TRUE(set.ParseFromString(ReadFile(ORRERY_DESCRIPTORS)));
  for (int i = 0; i < set.file_size(); ++i) {
    if (set.file(i).service_size() > 0) set.mutable_file()->SwapElements(0, i);
  }
  return set;
}

TEST(Protos, AllThatAReleasePromisedStillHolds) {
  std::size_t promises = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(ORRERY_SOURCE_DIR "/tests/formats")) {
    if (entry.path().extension() != ".binpb") continue;
    pb::FileDescriptorSet released;
    ASSERT_TRUE(released.ParseFromString(ReadFile(entry.path())));
    EXPECT_THAT(Broken(released, Current()), testing::IsEmpty()) << entry.path();
    promises += PromisesOf(released).size();
  }
  EXPECT_GT(promises, 400);
}

TEST(Protos, AChangeBreaksAPromiseAndAnAdditionDoesNot) {
  const auto broken_by = [](const std::function<void(pb::FileDescriptorProto&)>& change) {
    pb::FileDescriptorSet changed = Current();
    change(*changed.mutable_file(0));
    return Broken(Current(), changed).size();
  };
  const auto field = [](pb::FileDescriptorProto& file) {
    return file.mutable_message_type(0)->mutable_field(0);
  };
  const auto method = [](pb::FileDescriptorProto& file) {
    return file.mutable_service(0)->mutable_method(0);
  };
  using Field = pb::FieldDescriptorProto;
  EXPECT_EQ(broken_by([&](auto& file) { field(file)->set_number(99); }), 1);
  EXPECT_EQ(broken_by([&](auto& file) { field(file)->set_name("other"); }), 1);
  EXPECT_EQ(broken_by([&](auto& file) { field(file)->set_type(Field::TYPE_SINT64); }), 1);
  EXPECT_EQ(broken_by([&](auto& file) { field(file)->set_label(Field::LABEL_REPEATED); }), 1);
  EXPECT_EQ(broken_by([&](auto& file) { field(file)->set_oneof_index(0); }), 1);
  EXPECT_EQ(broken_by([&](auto& file) { method(file)->set_server_streaming(true); }), 1);
  EXPECT_EQ(broken_by([](auto& file) { file.mutable_message_type()->RemoveLast(); }),
            1 + Current().file(0).message_type().rbegin()->field_size());
  EXPECT_EQ(broken_by([](auto& file) { file.mutable_message_type(0)->add_field(); }), 0);
}

}  // namespace
}  // namespace orrery::test
