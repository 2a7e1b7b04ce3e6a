//===- Safetensors.cpp - The header of a safetensors file, and the index --===//

#include "FileHeader.h"
#include "JsonMembers.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Endian.h"

using namespace llvm;

namespace bquant {

/// Zero for a type that is not known.
static unsigned getElementBits(StringRef type) {
  return StringSwitch<unsigned>(type)
      .Case("f4_e2m1", 4)
      .StartsWith("f6_", 6)
      .StartsWith("f8_", 8)
      .Cases({"bool", "u8", "i8"}, 8)
      .Cases({"u16", "i16", "f16", "bf16"}, 16)
      .Cases({"u32", "i32", "f32"}, 32)
      .Cases({"u64", "i64", "f64", "c64"}, 64)
      .Default(0);
}

static Expected<StoredTensor> parseTensor(StringRef name, StringRef entry,
                                          StringRef section) {
  if (name.size() > kMaxNameBytes)
    return checkLimit("the length of a tensor's name", name.size(),
                      kMaxNameBytes);
  Expected<json::Value> value = parseSmallJson(entry);
  if (!value)
    return value.takeError();
  auto fail = [&](const Twine &cause) {
    return createStringError("tensor " + quoteName(name) + " " + cause);
  };

  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> offsets;
  json::Path::Root root("entry");
  json::ObjectMapper fields(*value, root);
  if (!fields || !fields.map("dtype", dtype) || !fields.map("shape", shape) ||
      !fields.map("data_offsets", offsets))
    return fail("has a bad entry: " + toString(root.getError()));
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[0] > offsets[1])
    return fail("needs two rising 'data_offsets'");
  if (shape.size() > kMaxRank)
    return checkLimit("the rank of " + quoteName(name), shape.size(), kMaxRank);

  StoredTensor tensor{.name = name.str(),
                      .type =
                          dtype == "F4" ? "f4_e2m1" : StringRef(dtype).lower(),
                      .shape = {shape.begin(), shape.end()}};
  Expected<uint64_t> elements = countElements(tensor);
  if (!elements)
    return elements.takeError();
  uint64_t size = offsets[1] - offsets[0];
  if (Error error = placeTensor(tensor, section, offsets[0], size))
    return error;
  unsigned bits = getElementBits(tensor.type);
  if (bits == 0)
    tensor.data = {};
  else if (*elements * bits != size * 8)
    return fail("has " + Twine(size) + " bytes, which does not fit its " +
                Twine(*elements) + " elements of type " + makePrintable(dtype));
  return tensor;
}

static Error parseMetadata(StringRef text, Metadata &metadata) {
  if (!text.ltrim().starts_with("{"))
    return Error::success();
  return forEachJsonMember(text, [&](StringRef key, StringRef member) {
    std::vector<std::string> &texts = metadata[key.str()];
    std::optional<json::Value> value;
    if (member.ltrim().starts_with("\""))
      value = expectedToOptional(json::parse(member));
    if (value)
      texts.emplace_back(*value->getAsString());
    return Error::success();
  });
}

/// The JSON text that follows the file's first eight bytes.
static Expected<StringRef> getHeaderText(StringRef bytes) {
  if (bytes.size() < 8)
    return createStringError("the file is truncated: it has only " +
                             Twine(bytes.size()) + " bytes");
  StringRef rest = bytes.drop_front(8);
  uint64_t length = support::endian::read64le(bytes.data());
  if (length > rest.size() && byteswap(length) <= rest.size())
    return createStringError(
        "the file is big-endian, but safetensors must be little-endian");
  if (length > rest.size())
    return createStringError("the file is truncated: its header takes " +
                             Twine(length) + " bytes, but only " +
                             Twine(rest.size()) + " follow");
  if (Error error = checkLimit("the header's size", length, kMaxHeaderBytes))
    return error;
  return rest.take_front(length);
}

Expected<FileHeader> parseSafetensorsHeader(StringRef bytes) {
  Expected<StringRef> text = getHeaderText(bytes);
  if (!text)
    return text.takeError();
  StringRef section = bytes.drop_front(8 + text->size());
  FileHeader header;
  auto addTensor = [&](StringRef name, StringRef entry) -> Error {
    if (name == "__metadata__")
      return parseMetadata(entry, header.metadata);
    return parseTensor(name, entry, section)
        .moveInto(header.tensors.emplace_back());
  };
  if (Error error = forEachJsonMember(*text, addTensor))
    return error;
  if (Error error = checkDisjoint(header.tensors))
    return error;
  return header;
}

Error parseSafetensorsIndex(StringRef text,
                            function_ref<Error(StringRef, StringRef)> visit) {
  if (Error error =
          checkLimit("the index's size", text.size(), kMaxHeaderBytes))
    return error;
  text.consume_front("\xEF\xBB\xBF");
  std::optional<StringRef> map;
  if (Error error =
          forEachJsonMember(text, [&](StringRef key, StringRef value) {
            if (key == "weight_map")
              map = value;
            return Error::success();
          }))
    return error;
  if (!map)
    return createStringError("not a safetensors index: it has no 'weight_map'");
  return forEachJsonMember(*map, [&](StringRef tensor, StringRef value) {
    Expected<std::string> shard = parseJsonString(value);
    return shard ? visit(tensor, *shard) : shard.takeError();
  });
}

} // namespace bquant
