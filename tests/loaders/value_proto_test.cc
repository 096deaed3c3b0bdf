#include <onnx/onnx_pb.h>
// The messages of this header are made of those in the one above.
#include <onnx/onnx-data.pb.h>

#include "support/files.h"
#include "support/onnx_text.h"

namespace infer::test {
namespace {

namespace pb = ::onnx;
using testing::ElementsAre;
using testing::HasSubstr;

Tensor read_input(const std::string& bytes, DType dtype) {
  const TempFolder folder;
  write_file(folder / "input_0.pb", bytes);
  return read_data_set_inputs(folder.path(), {{"x", dtype}})["x"];
}

TEST(DataSets, HoldSequencesOfMaps) {
  pb::SequenceProto sequence;
  pb::MapProto& map = *sequence.add_map_values();
  map.set_key_type(pb::TensorProto::STRING);
  for (const char* key : {"cat", "dog"}) {
    map.add_string_keys(key);
    pb::TensorProto& value = *map.mutable_values()->add_tensor_values();
    value.set_data_type(pb::TensorProto::FLOAT);
    value.add_float_data(static_cast<float>(map.string_keys_size()));
  }
  const Tensor read = read_input(sequence.SerializeAsString(), DType::Sequence).items()[0];
  EXPECT_THAT(elements<std::string>(read.map_keys()), ElementsAre("cat", "dog"));
  EXPECT_THAT(elements<float>(read.map_values()), ElementsAre(1, 2));

  map.add_string_keys("no value");
  EXPECT_THAT(error_of([&] { read_input(map.SerializeAsString(), DType::Map); }),
              HasSubstr("one length"));
}

TEST(DataSets, GiveAMapTheFloatsThatThePortDeclares) {
  pb::SequenceProto sequence;
  pb::MapProto& map = *sequence.add_map_values();
  map.set_key_type(pb::TensorProto::INT64);
  map.add_keys(7);
  pb::TensorProto& value = *map.mutable_values()->add_tensor_values();
  value.set_data_type(pb::TensorProto::DOUBLE);
  value.add_double_data(0.25);
  const TempFolder folder;
  write_file(folder / "output_0.pb", sequence.SerializeAsString());
  for (const DType dtype : {DType::F32, DType::F64}) {
    const Port row{.dtype = DType::Map, .items = {{.dtype = DType::I64}, {.dtype = dtype}}};
    const Port rows{.name = "y", .dtype = DType::Sequence, .items = {row}};
    const Tensor values = read_data_set_outputs(folder.path(), {rows})["y"].items()[0].map_values();
    EXPECT_EQ(values.dtype(), dtype);
    EXPECT_THAT(elements<double>(values.cast(DType::F64)), ElementsAre(0.25));
  }
}

TEST(DataSets, RefuseATensorWhereASequenceBelongs) {
  pb::TensorProto tensor;
  tensor.add_dims(1);
  tensor.set_data_type(pb::TensorProto::FLOAT);
  tensor.set_raw_data("1234");
  EXPECT_THAT(error_of([&] { read_input(tensor.SerializeAsString(), DType::Sequence); }),
              HasSubstr("it holds no sequence"));
}

}  // namespace
}  // namespace infer::test
