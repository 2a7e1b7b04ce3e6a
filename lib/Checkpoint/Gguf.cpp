//===- Gguf.cpp - The header of a GGUF file, version 2 or 3 ---------------===//

#include "FileHeader.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <array>

using namespace llvm;

namespace bquant {
namespace {

struct TensorType {
  uint32_t id;
  StringLiteral name;
  uint32_t block;
  uint32_t bytes;
};

constexpr TensorType kTensorTypes[] = {
    {0, "f32", 1, 4},           {1, "f16", 1, 2},
    {2, "q4_0", 32, 18},        {3, "q4_1", 32, 20},
    {6, "q5_0", 32, 22},        {7, "q5_1", 32, 24},
    {8, "q8_0", 32, 34},        {9, "q8_1", 32, 36},
    {10, "q2_K", 256, 84},      {11, "q3_K", 256, 110},
    {12, "q4_K", 256, 144},     {13, "q5_K", 256, 176},
    {14, "q6_K", 256, 210},     {15, "q8_K", 256, 292},
    {16, "iq2_xxs", 256, 66},   {17, "iq2_xs", 256, 74},
    {18, "iq3_xxs", 256, 98},   {19, "iq1_s", 256, 50},
    {20, "iq4_nl", 32, 18},     {21, "iq3_s", 256, 110},
    {22, "iq2_s", 256, 82},     {23, "iq4_xs", 256, 136},
    {24, "i8", 1, 1},           {25, "i16", 1, 2},
    {26, "i32", 1, 4},          {27, "i64", 1, 8},
    {28, "f64", 1, 8},          {29, "iq1_m", 256, 56},
    {30, "bf16", 1, 2},         {34, "tq1_0", 256, 54},
    {35, "tq2_0", 256, 66},     {39, "gguf_mxfp4", 32, 17},
    {40, "gguf_nvfp4", 64, 36}, {41, "q1_0", 128, 18},
    {42, "q2_0", 64, 18},
};

// The types of metadata values, by id: u8, i8, u16, i16, u32, i32, f32, bool,
// string, array, u64, i64, f64. Strings and arrays have their least size here.
constexpr std::array<uint8_t, 13> kValueBytes = {1, 1, 2,  2, 4, 4, 4,
                                                 1, 8, 12, 8, 8, 8};
constexpr uint32_t kStringValue = 8;
constexpr uint32_t kArrayValue = 9;
constexpr std::array<uint32_t, 8> kIntegerValues = {0, 1, 2, 3, 4, 5, 10, 11};

constexpr uint64_t kMaxKeys = 1 << 20;
constexpr uint64_t kMaxVariableValues = 1 << 22;

/// After the first fault every read gives zeros, so loops test `fault` and the
/// rest of the code need not.
class GgufParser {
public:
  explicit GgufParser(StringRef bytes) : bytes(bytes) {}

  Expected<FileHeader> parse() {
    readPreamble();
    uint64_t tensors = readCount("the tensor count", 24, kMaxTensors);
    uint64_t keys = readCount("the metadata count", 13, kMaxKeys);
    for (uint64_t i = 0; i < keys && fault.empty(); ++i)
      readMetadata();
    for (uint64_t i = 0; i < tensors && fault.empty(); ++i)
      readTensorInfo();
    if (!fault.empty())
      return createStringError(fault);

    StringRef section = bytes.substr(alignTo(position, alignment));
    for (auto [tensor, place] : zip_equal(header.tensors, places))
      if (Error error = locate(tensor, place, section))
        return error;
    if (Error error = checkDisjoint(header.tensors))
      return error;
    return std::move(header);
  }

private:
  struct Place {
    uint32_t type;
    uint64_t offset;
  };

  void fail(const Twine &cause) {
    if (fault.empty())
      fault = cause.str();
  }

  StringRef take(uint64_t count) {
    if (count > bytes.size() - position)
      fail("the file is truncated: its header needs " + Twine(count) +
           " bytes from offset " + Twine(position) + ", but the file has " +
           Twine(bytes.size()));
    else if (position + count > kMaxHeaderBytes)
      fail("the header is over the limit of " + Twine(kMaxHeaderBytes) +
           " bytes");
    if (!fault.empty())
      return {};
    position += count;
    return {bytes.data() + position - count, count};
  }

  uint64_t readInteger(unsigned width) {
    std::array<char, 8> padded = {};
    copy(take(width), padded.begin());
    return support::endian::read64le(padded.data());
  }

  void requireAtMost(const char *what, uint64_t count, uint64_t limit) {
    if (Error error = checkLimit(what, count, limit))
      fail(toString(std::move(error)));
  }

  /// Reads a count of items that take at least `itemBytes` each.
  uint64_t readCount(const char *what, uint64_t itemBytes, uint64_t limit) {
    uint64_t count = readInteger(8);
    if (count > (bytes.size() - position) / itemBytes)
      fail("the file is truncated or damaged: " + Twine(what) + " is " +
           Twine(count) + ", but only " + Twine(bytes.size() - position) +
           " bytes follow");
    requireAtMost(what, count, limit);
    return fault.empty() ? count : 0;
  }

  void readPreamble() {
    if (take(4) != "GGUF")
      fail("not a GGUF file: it does not start with 'GGUF'");
    auto version = static_cast<uint32_t>(readInteger(4));
    if (version != 0 && version % 0x10000 == 0)
      fail("the file is big-endian; convert it with gguf-convert-endian");
    else if (version != 2 && version != 3)
      fail("GGUF version " + Twine(version) +
           " is not supported, only 2 and 3");
  }

  uint32_t readValueType() {
    uint64_t type = readInteger(4);
    if (type < kValueBytes.size())
      return type;
    fail("metadata has a value of unknown type " + Twine(type));
    return 0;
  }

  /// Keeps only strings, and those only if there are `texts` to take them.
  void readValues(uint32_t type, uint64_t count, unsigned depth,
                  std::vector<std::string> *texts) {
    if (type != kStringValue && type != kArrayValue) {
      take(count * kValueBytes[type]);
      return;
    }
    variableValues += count;
    requireAtMost("the number of strings and arrays in the metadata",
                  variableValues, kMaxVariableValues);
    requireAtMost("the nesting of metadata arrays", depth, kMaxNesting);
    for (uint64_t i = 0; i < count && fault.empty(); ++i) {
      if (type == kStringValue) {
        StringRef text = take(readInteger(8));
        if (texts)
          texts->emplace_back(text);
        continue;
      }
      uint32_t element = readValueType();
      readValues(element,
                 readCount("the length of a metadata array",
                           kValueBytes[element], kMaxHeaderBytes),
                 depth + 1, texts);
    }
  }

  void readMetadata() {
    StringRef key = take(readCount("the length of a metadata key", 1, 0xFFFF));
    uint32_t type = readValueType();
    auto readSetting = [&] {
      if (!is_contained(kIntegerValues, type))
        fail("metadata '" + key + "' is not an integer");
      return fault.empty() ? readInteger(kValueBytes[type]) : 0;
    };
    if (key == "general.alignment") {
      alignment = readSetting();
      if (alignment == 0 || alignment > UINT32_MAX)
        fail("'general.alignment' cannot be " + Twine(alignment));
    } else if (key == "split.no") {
      header.part = readSetting();
    } else if (key == "split.count") {
      // A file that was merged from parts says zero.
      header.parts = std::max<uint64_t>(readSetting(), 1);
    } else if (key == "split.tensors.count") {
      header.modelTensors = readSetting();
    } else {
      readValues(type, 1, 0,
                 key.starts_with("tokenizer.") ? nullptr
                                               : &header.metadata[key.str()]);
    }
  }

  void readTensorInfo() {
    StoredTensor &tensor = header.tensors.emplace_back();
    tensor.name =
        take(readCount("the length of a tensor's name", 1, kMaxNameBytes));
    uint64_t rank = readInteger(4);
    requireAtMost("the rank of a tensor", rank, kMaxRank);
    // The file has the innermost size first.
    for (uint64_t i = 0; i < rank && fault.empty(); ++i)
      tensor.shape.insert(tensor.shape.begin(),
                          static_cast<int64_t>(readInteger(8)));
    places.push_back({static_cast<uint32_t>(readInteger(4)), readInteger(8)});
  }

  Error locate(StoredTensor &tensor, Place place, StringRef section) const {
    Expected<uint64_t> elements = countElements(tensor);
    if (!elements)
      return elements.takeError();
    const auto *type = find_if(kTensorTypes, [&](const TensorType &known) {
      return known.id == place.type;
    });
    if (type == std::end(kTensorTypes)) {
      tensor.type = "ggml_type_" + std::to_string(place.type);
      return Error::success();
    }
    tensor.type = type->name;
    int64_t depth = tensor.shape.empty() ? 1 : tensor.shape.back();
    if (depth % type->block != 0)
      return createStringError("tensor " + quoteName(tensor.name) +
                               " has rows of " + Twine(depth) +
                               " elements, but a block of " + type->name +
                               " has " + Twine(type->block));
    if (place.offset % alignment != 0)
      return createStringError("tensor " + quoteName(tensor.name) +
                               " has offset " + Twine(place.offset) +
                               ", which is not a multiple of the alignment " +
                               Twine(alignment));
    return placeTensor(tensor, section, place.offset,
                       *elements / type->block * type->bytes);
  }

  StringRef bytes;
  uint64_t position = 0;
  std::string fault;
  uint64_t alignment = 32;
  uint64_t variableValues = 0;
  FileHeader header;
  std::vector<Place> places;
};

} // namespace

Expected<FileHeader> parseGgufHeader(StringRef bytes) {
  return GgufParser(bytes).parse();
}

} // namespace bquant
