#include <gmock/gmock.h>
#include <onnx/onnx_pb.h>

#include <map>

#include "loaders/onnx/reader.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/onnx_builder.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using Keys = std::map<std::string, std::string>;

/// A model with one weight of four bytes, which lies where `keys` say.
OnnxBuilder model_with(const Keys& keys) {
  OnnxBuilder m;
  m.weight("w", Tensor::zeros(DType::U8, {4}));
  ::onnx::TensorProto& weight = *m.proto().mutable_graph()->mutable_initializer(0);
  weight.clear_raw_data();
  weight.set_data_location(::onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : keys) {
    auto& entry = *weight.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return m;
}

OnnxBuilder model_at(const std::string& location) { return model_with({{"location", location}}); }

std::string weight_of(const onnx::Document& document) {
  const Tensor weight = document.graph.initializers.at(0).second.values();
  const auto bytes = weight.values<std::uint8_t>();
  return {bytes.begin(), bytes.end()};
}

std::string weight_of(const fs::path& model) { return weight_of(onnx::read_document(model)); }

std::string error_loading(const fs::path& model) {
  return error_of([&] { onnx::read_document(model); });
}

fs::path link_to(const fs::path& target, const fs::path& link) {
  fs::create_directories(link.parent_path());
  fs::create_symlink(target, link);
  return link;
}

class ExternalDataTest : public testing::Test {
 protected:
  const TempFolder root;
  const fs::path folder = root / "model";
  const fs::path model = folder / "model.onnx";
};

TEST_F(ExternalDataTest, ReadsARangeOfAFileInASubfolder) {
  write_file(folder / "sub/a..b", "0123456789");
  const Keys keys = {{"location", "sub/a..b"}, {"offset", "3"}, {"length", "4"}, {"basepath", "/"}};
  EXPECT_EQ(weight_of(model_with(keys).save(model)), "3456");
  EXPECT_EQ(weight_of(model_at("./sub/a..b").save(model)), "0123");
}

TEST_F(ExternalDataTest, BytesNeedAFolder) {
  write_file(folder / "data", "abcd");
  const std::vector<std::byte> bytes = model_at("data").bytes();
  EXPECT_EQ(weight_of(onnx::read_document(bytes, folder)), "abcd");
  EXPECT_THAT(error_of([&] { onnx::read_document(bytes, {}); }), HasSubstr("external_data_folder"));
}

TEST_F(ExternalDataTest, ChecksTheRange) {
  write_file(folder / "data", "0123456789");
  const auto error_with = [&](const std::string& key, const std::string& value) {
    return error_loading(model_with({{"location", "data"}, {key, value}}).save(model));
  };
  EXPECT_THAT(error_with("offset", "7"), HasSubstr("truncated"));
  EXPECT_THAT(error_with("offset", "18446744073709551614"), HasSubstr("truncated"));
  EXPECT_THAT(error_with("offset", "-1"), HasSubstr("not a number of bytes"));
  EXPECT_THAT(error_with("length", "4x"), HasSubstr("not a number of bytes"));
  EXPECT_THAT(error_with("length", "5"), HasSubstr("uint8 4 needs 4"));
}

TEST_F(ExternalDataTest, NamesAFileThatIsMissingOrWasNeverFetched) {
  model_with({{"location", "model.onnx_data"}, {"offset", "1000"}}).save(model);
  EXPECT_THAT(error_loading(model), AllOf(HasSubstr("model.onnx_data"), HasSubstr("No such file")));
  write_file(folder / "model.onnx_data", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(error_loading(model), AllOf(HasSubstr("model.onnx_data"), HasSubstr("Git LFS")));
}

TEST_F(ExternalDataTest, StaysInTheModelsFolder) {
  const fs::path outside = write_file(root / "model-2/data", "abcd");
  write_file(folder / "data", "abcd");
  for (const std::string& location :
       Strings{"", "../model-2/data", "../model/data", outside, std::string("data\0x", 6)}) {
    EXPECT_THAT(error_loading(model_at(location).save(model)), HasSubstr("must be a path inside"));
  }
  link_to(outside, folder / "file_link");
  link_to(outside.parent_path(), folder / "folder_link");
  for (const char* location : {"file_link", "folder_link/data"}) {
    EXPECT_THAT(error_loading(model_at(location).save(model)), HasSubstr("outside the model's"));
  }
}

TEST_F(ExternalDataTest, AllowsHardLinksAndLinksWithinTheFolder) {
  model_at("soft").save(model);
  fs::create_hard_link(write_file(root / "elsewhere", "abcd"), folder / "hard");
  link_to("hard", folder / "soft");
  EXPECT_EQ(weight_of(model), "abcd");
  EXPECT_EQ(weight_of(link_to(folder, root / "alias") / "model.onnx"), "abcd");
}

TEST_F(ExternalDataTest, ReadsTheClassicHuggingFaceCache) {
  const fs::path repository = root / "models--org--name";
  model_at("model.onnx_data").save(repository / "blobs/11");
  write_file(repository / "blobs/22", "abcd");
  const fs::path snapshot = repository / "snapshots/rev/onnx";
  link_to("../../../blobs/22", snapshot / "model.onnx_data");
  EXPECT_EQ(weight_of(link_to("../../../blobs/11", snapshot / "model.onnx")), "abcd");
}

TEST_F(ExternalDataTest, ReadsHuggingFacesSharedStoreOnlyIfItIsMarked) {
  const fs::path repository = root / "models--org--name";
  link_to(model_at("data").save(root / "blobs/aa/11"), repository / "blobs/11");
  link_to(write_file(root / "blobs/bb/22", "abcd"), repository / "blobs/22");
  link_to("../../blobs/22", repository / "snapshots/rev/data");
  const fs::path linked = link_to("../../blobs/11", repository / "snapshots/rev/model.onnx");
  EXPECT_THAT(error_loading(linked), HasSubstr("outside the model's"));
  write_file(root / "blobs/.huggingface-shared-blobs", "");
  EXPECT_EQ(weight_of(linked), "abcd");
}

TEST_F(ExternalDataTest, AFolderCannotPassItselfOffAsACache) {
  write_file(root / "private/data", "abcd");
  link_to(root / "private", folder / "blobs");
  link_to("../../blobs/data", folder / "snapshots/rev/data");
  EXPECT_THAT(error_loading(model_at("data").save(folder / "snapshots/rev/model.onnx")),
              HasSubstr("outside the model's"));
}

}  // namespace
}  // namespace infer::test
