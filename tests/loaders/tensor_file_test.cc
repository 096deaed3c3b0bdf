#include "infer/tensor_file.h"

#include <gmock/gmock.h>

#include "support/expect.h"
#include "support/files.h"
#include "support/onnx_builder.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

fs::path fixture(const std::string& name) { return project_file("tests/loaders/data") / name; }

std::string error_reading(const fs::path& path) {
  return error_of([&] { read_tensors(path); });
}

Tensor grid() { return Tensor::copy({0.F, 1.F, 2.F, 3.F, 4.F, 5.F}, {2, 3}); }

TEST(TensorFile, ReadsEveryNumericTypeFromACompressedArchive) {
  const NamedTensors tensors = read_tensors(fixture("types.npz"));
  ASSERT_EQ(tensors.size(), 12);
  for (const auto& [name, tensor] : tensors) {
    EXPECT_EQ(name_of(tensor.dtype()), name);
    EXPECT_THAT(tensor.shape(), ElementsAre(2, 3));
    if (name == "bool") continue;
    EXPECT_THAT(elements<float>(tensor.cast(DType::F32)), ElementsAre(0, 1, 2, 3, 4, 5)) << name;
  }
  EXPECT_THAT(elements<bool>(tensors["bool"]), ElementsAre(false, true, true, true, true, true));
}

TEST(TensorFile, ReadsEveryLayout) {
  const NamedTensors tensors = read_tensors(fixture("layouts.npz"));
  ASSERT_THAT(tensors["fortran"].shape(), ElementsAre(2, 3, 4));
  for (int i = 0; i < 24; ++i) EXPECT_EQ(tensors["fortran"].values<std::int32_t>()[i], i);
  EXPECT_THAT(elements<double>(tensors["big_endian"]), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_EQ(tensors["scalar"].rank(), 0);
  EXPECT_THAT(elements<float>(tensors["scalar"]), ElementsAre(2.5));
  EXPECT_THAT(tensors["empty"].shape(), ElementsAre(0, 3));
  EXPECT_EQ(elements<float>(read_tensors(fixture("version3.npy"))[""]), elements<float>(grid()));
}

TEST(TensorFile, ReadsFixedWidthStrings) {
  const NamedTensors tensors = read_tensors(fixture("layouts.npz"));
  EXPECT_THAT(elements<std::string>(tensors["unicode"]), ElementsAre("a", "größe", "", "日本🙂"));
  EXPECT_THAT(elements<std::string>(tensors["big_endian_unicode"]), ElementsAre("é"));
  EXPECT_THAT(elements<std::string>(tensors["bytes"]),
              ElementsAre("ab", std::string("\xff\0c", 3)));
}

TEST(TensorFile, NamesWhatNumpyCanWriteAndModelsCannotTake) {
  EXPECT_THAT(error_reading(fixture("objects.npy")), HasSubstr("Python objects"));
  EXPECT_THAT(error_reading(fixture("complex.npy")), HasSubstr("\"<c8\" is not supported"));
  EXPECT_THAT(error_reading(fixture("records.npy")), HasSubstr("records"));
}

TEST(TensorFile, WritesTheBytesThatNumpyWrites) {
  const TempFolder folder;
  write_tensors(folder / "grid.npy", {{"any", grid()}});
  EXPECT_EQ(read_file(folder / "grid.npy"), read_file(fixture("grid.npy")));
}

TEST(TensorFile, ReadsBackAnArchive) {
  const TempFolder folder;
  write_tensors(folder / "all.npz", {{"/layer/out:0", grid().view({3, 2}, {1, 3})},
                                     {"größe", Tensor::copy<std::string>({"日本", ""}, {2})},
                                     {"empty", Tensor()},
                                     {"bfloat", grid().cast(DType::BF16)},
                                     {"nibble", Tensor::scalar(-3).cast(DType::I4)}});
  const NamedTensors tensors = read_tensors(folder / "all.npz");
  EXPECT_THAT(elements<float>(tensors["/layer/out:0"]), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(elements<std::string>(tensors["größe"]), ElementsAre("日本", ""));
  EXPECT_THAT(tensors["empty"].shape(), ElementsAre(0));
  EXPECT_EQ(elements<float>(tensors["bfloat"]), elements<float>(grid()));
  EXPECT_THAT(elements<std::int8_t>(tensors["nibble"]), ElementsAre(-3));

  write_tensors(folder / "none.npz", {});
  EXPECT_TRUE(read_tensors(folder / "none.npz").empty());
}

TEST(TensorFile, AFailedWriteKeepsTheOldFile) {
  const TempFolder folder;
  const NamedTensors invalid = {{"x", Tensor::scalar<std::string>("\xff")}};
  for (const char* name : {"old.npy", "old.npz"}) {
    write_file(folder / name, "old");
    EXPECT_THAT(error_of([&] { write_tensors(folder / name, invalid); }), HasSubstr("Unicode"));
    EXPECT_EQ(read_file(folder / name), "old");
    EXPECT_THAT(error_of([&] { write_tensors(folder / "absent" / name, {{"x", grid()}}); }),
                AllOf(HasSubstr(name), HasSubstr("No such file")));
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
  EXPECT_THAT(error_of([&] { write_tensors(folder / "two.npy", {{"a", {}}, {"b", {}}}); }),
              HasSubstr("use .npz"));
}

TEST(TensorFile, RejectsEveryTruncation) {
  const TempFolder folder;
  write_tensors(folder / "whole.npy", {{"x", grid()}});
  write_tensors(folder / "whole.npz", {{"x", grid()}});
  save_tensor_proto(folder / "whole.pb", "x", grid());
  for (const std::string extension : {".npy", ".npz", ".pb"}) {
    const std::string whole = read_file(folder / ("whole" + extension));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const fs::path cut = write_file(folder / ("cut" + extension), whole.substr(0, size));
      EXPECT_THAT(error_reading(cut), HasSubstr(cut.native())) << size;
    }
  }
}

TEST(TensorFile, NoticesAFlippedBitInAnArchive) {
  const TempFolder folder;
  write_tensors(folder / "x.npz", {{"x", grid()}});
  std::string bytes = read_file(folder / "x.npz");
  bytes[bytes.find("\x93NUMPY") + 130] ^= 1;
  EXPECT_THAT(error_reading(write_file(folder / "x.npz", bytes)), HasSubstr("CRC"));
}

TEST(TensorFile, ChecksAHeadersClaimBeforeAllocating) {
  const TempFolder folder;
  std::string bytes = read_file(fixture("grid.npy"));
  const std::string claim = "(2000000, 3000000), }";
  bytes.replace(bytes.find("(2, 3)"), claim.size(), claim);
  EXPECT_THAT(error_reading(write_file(folder / "x.npy", bytes)), HasSubstr("holds 24 bytes"));
}

TEST(TensorFile, NamesTheCauseOfAWrongFile) {
  const TempFolder folder;
  EXPECT_THAT(error_reading(folder / "absent.npz"), HasSubstr("No such file"));
  EXPECT_THAT(error_reading(write_file(folder / "x.csv", "1,2")), HasSubstr(".npy, .npz and .pb"));
  for (const char* name : {"x.npy", "x.npz", "x.pb"}) {
    EXPECT_THAT(error_reading(write_file(folder / name, "")), HasSubstr("empty"));
    EXPECT_THAT(error_reading(write_file(folder / name, "version https://git-lfs.github.com/")),
                HasSubstr("Git LFS"));
  }
}

TEST(DataSet, MatchesByNameElseByPosition) {
  const TempFolder folder;
  const std::vector<Port> ports = {{.name = "bias", .has_default = true}, {"a"}, {"b"}, {"c"}};
  save_tensor_proto(folder / "input_0.pb", "c", Tensor::scalar(0));
  save_tensor_proto(folder / "input_1.pb", "", Tensor::scalar(1));
  save_tensor_proto(folder / "input_10.pb", "a", Tensor::scalar(10));
  save_tensor_proto(folder / "output_0.pb", "renamed", grid());

  const NamedTensors inputs = read_data_set_inputs(folder.path(), ports);
  ASSERT_EQ(inputs.size(), 3);
  EXPECT_THAT(elements<int>(inputs["a"]), ElementsAre(10));
  EXPECT_THAT(elements<int>(inputs["b"]), ElementsAre(1));
  EXPECT_THAT(elements<int>(inputs["c"]), ElementsAre(0));
  EXPECT_THAT(read_data_set_outputs(folder.path(), {{"y"}})["y"].shape(), ElementsAre(2, 3));
}

TEST(DataSet, RejectsFilesThatFitNoInput) {
  const TempFolder folder;
  const auto error = [&](const std::vector<Port>& ports) {
    return error_of([&] { read_data_set_inputs(folder.path(), ports); });
  };
  EXPECT_THAT(error({{"a"}}), HasSubstr("holds no input_0.pb"));
  save_tensor_proto(folder / "input_0.pb", "b", grid());
  save_tensor_proto(folder / "input_1.pb", "", grid());
  EXPECT_THAT(error({{"b"}}), HasSubstr("matches no input"));
  EXPECT_THAT(error({{"a"}, {"b"}}), HasSubstr("second file for input \"b\""));
}

}  // namespace
}  // namespace infer::test
