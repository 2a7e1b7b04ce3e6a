//===- Npy.cpp - NumPy's .npy files ---------------------------------------===//

#include "bquant/Runner/Npy.h"

#include "bquant/Runtime/Elements.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"
#include <cstring>

using namespace llvm;

namespace bquant {

static constexpr StringLiteral kMagic = "\x93NUMPY";
/// NumPy itself refuses longer headers and higher ranks.
static constexpr uint64_t kMaxHeaderBytes = 10000;
static constexpr size_t kMaxRank = 64;

namespace {
struct Header {
  ElementType type = ElementType::U8;
  bool isBigEndian = false, isUnsigned = false, isFortran = false;
  Extents shape;
};

struct TypeCode {
  StringLiteral code;
  ElementType type;
};
} // namespace

/// The first entry for a type is the one that is written.
static constexpr TypeCode kTypeCodes[] = {
    {"u1", ElementType::U8},  {"i1", ElementType::I8},
    {"i2", ElementType::I16}, {"i4", ElementType::I32},
    {"i8", ElementType::I64}, {"f2", ElementType::F16},
    {"f4", ElementType::F32}, {"f8", ElementType::F64},
    {"b1", ElementType::I8},  {"u2", ElementType::I16},
    {"u4", ElementType::I32}, {"u8", ElementType::I64}};

/// The first group of `pattern`, which the value of `key` must match.
static std::optional<StringRef> findValue(StringRef header, StringRef key,
                                          StringRef pattern) {
  SmallVector<StringRef, 2> groups;
  if (!Regex(("['\"]" + key + "['\"] *: *" + pattern).str())
           .match(header, &groups))
    return std::nullopt;
  return groups[1];
}

static Expected<Header> parseHeader(StringRef text) {
  auto descr = findValue(text, "descr", "['\"]([<>|=][[:alnum:]]+)['\"]");
  auto order = findValue(text, "fortran_order", "(True|False)");
  auto shape = findValue(text, "shape", "\\(([0-9, ]*)\\)");
  if (!descr || !order || !shape)
    return createStringError(
        "the header does not describe a plain array of numbers");

  const auto *code = find_if(kTypeCodes, [&](const TypeCode &entry) {
    return entry.code == descr->drop_front();
  });
  if (code == std::end(kTypeCodes))
    return createStringError("dtype '" + *descr +
                             "' is not supported; save floats as float16, "
                             "float32 or float64, and a plane as uint8");
  Header header{code->type, descr->front() == '>', code->code.front() == 'u',
                *order == "True"};
  SmallVector<StringRef> sizes;
  SplitString(*shape, sizes, ", ");
  if (sizes.size() > kMaxRank)
    return createStringError(formatv("the rank is over {0}", kMaxRank));
  for (StringRef size : sizes)
    if (size.getAsInteger(10, header.shape.emplace_back()))
      return createStringError("size " + size + " is too large");
  return header;
}

/// Reads `array`'s bits as unsigned, into I64. What that cannot hold saturates.
static Expected<Array> widenUnsigned(const Array &array) {
  Array wide = Array::describe(ElementType::I64, array.shape);
  if (Error error = wide.allocate())
    return error;
  for (int64_t i = 0, count = array.getElementCount(); i < count; ++i) {
    uint64_t value = 0;
    std::memcpy(&value, array.getAddress(i), getElementBytes(array.type));
    support::endian::write64le(wide.getAddress(i),
                               std::min<uint64_t>(value, INT64_MAX));
  }
  return wide;
}

Expected<Array> parseNpy(StringRef bytes) {
  if (!bytes.consume_front(kMagic))
    return createStringError("not a .npy file");
  DataExtractor file(bytes, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  DataExtractor::Cursor cursor(0);
  unsigned version = file.getU8(cursor);
  file.skip(cursor, 1);
  uint64_t length = file.getUnsigned(cursor, version == 1 ? 2 : 4);
  StringRef text = file.getBytes(cursor, length);
  if (errorToBool(cursor.takeError()))
    return createStringError("the file ends within its header");
  if (version < 1 || version > 3)
    return createStringError(formatv(".npy version {0} is unknown", version));
  if (length > kMaxHeaderBytes)
    return createStringError(
        formatv("the header is over {0} bytes", kMaxHeaderBytes));
  Expected<Header> header = parseHeader(text);
  if (!header)
    return header.takeError();

  // Empty dimensions count as 1, so that strides cannot overflow either.
  int64_t width = getElementBytes(header->type);
  std::optional<int64_t> extent = sizeof(int64_t);
  for (int64_t size : header->shape)
    if (!(extent = checkedMul(*extent, std::max<int64_t>(size, 1))))
      return createStringError("shape " + listSizes(header->shape) +
                               " is too large");
  if (header->isFortran)
    std::ranges::reverse(header->shape);
  Array array = Array::describe(header->type, header->shape);
  if (header->isFortran) {
    std::ranges::reverse(array.shape);
    std::ranges::reverse(array.strides);
  }
  StringRef elements = bytes.drop_front(cursor.tell());
  if (std::ssize(elements) != array.bytes)
    return createStringError(
        formatv("shape {0} takes {1} bytes, but the file has {2}",
                listSizes(array.shape), array.bytes, elements.size()));

  if (Error error = array.allocate())
    return error;
  uint8_t *data = array.data.get();
  copy(elements, data);
  if (header->isBigEndian)
    for (int64_t at = 0; at < array.bytes; at += width)
      std::reverse(data + at, data + at + width);
  if (header->isUnsigned && width > 1)
    return widenUnsigned(array);
  return array;
}

Expected<Array> readNpy(StringRef path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return createFileError(path, file.getError());
  Expected<Array> array = parseNpy((*file)->getBuffer());
  if (!array)
    return createFileError(path, array.takeError());
  return array;
}

Expected<std::string> encodeNpy(const Array &array) {
  Array dense = Array::describe(
      array.type == ElementType::BF16 ? ElementType::F32 : array.type,
      array.shape);
  if (Error error = dense.allocate())
    return error;
  dense.assign(array);

  const auto *code = find_if(kTypeCodes, [&](const TypeCode &entry) {
    return entry.type == dense.type;
  });
  std::string header =
      formatv("{{'descr': '<{0}', 'fortran_order': False, 'shape': ({1}{2})}",
              code->code, iterator_range(dense.shape),
              dense.shape.size() == 1 ? "," : "");
  // The elements start on 64 bytes; 10 come before the header.
  header.resize(alignTo(10 + header.size() + 1, 64) - 11, ' ');
  header += '\n';
  std::string bytes;
  raw_string_ostream os(bytes);
  os << kMagic << '\1' << '\0';
  support::endian::write<uint16_t>(os, header.size(), endianness::little);
  os << header << toStringRef(ArrayRef(dense.data.get(), dense.bytes));
  return bytes;
}

} // namespace bquant
