//===- CheckpointReader.cpp - Finds and maps the files of a model ---------===//

#include "FileHeader.h"
#include "Stacks.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace bquant {

using Container = Checkpoint::Container;

static Error fileError(StringRef path, const Twine &cause) {
  return createFileError(path, createStringError(cause));
}

/// Says what a file is that is often mistaken for a checkpoint.
static StringRef describeOtherFile(StringRef bytes) {
  if (bytes.empty())
    return "the file is empty";
  if (bytes.starts_with("version https://git-lfs"))
    return "this is a Git LFS pointer; run 'git lfs pull' to get the model";
  if (bytes.starts_with("PK\x03\x04"))
    return "this is a zip archive or PyTorch pickle, not GGUF or safetensors";
  return "not a GGUF or safetensors file";
}

/// The container by the file's content, which its name must not contradict.
static Expected<Container> identify(StringRef path, StringRef bytes) {
  bool namedGguf = path.ends_with_insensitive(".gguf");
  bool namedSafetensors = path.ends_with_insensitive(".safetensors");
  if (bytes.starts_with("GGUF")) {
    if (namedSafetensors)
      return fileError(path, "this is a GGUF file named as safetensors");
    return Container::GGUF;
  }
  if (bytes.substr(8, 64).ltrim().starts_with("{")) {
    if (namedGguf)
      return fileError(path, "this is a safetensors file named as GGUF");
    return Container::Safetensors;
  }
  if (!bytes.empty() && bytes.size() <= 8)
    return fileError(path, "the file is truncated: it has only " +
                               Twine(bytes.size()) + " bytes");
  return fileError(path, describeOtherFile(bytes));
}

/// What comes before "-00002-of-00003.gguf" in the name of a part, if that is
/// how `path` ends.
static std::optional<StringRef> getSplitStem(StringRef path) {
  SmallVector<StringRef, 2> groups;
  if (Regex("^(.*)-[0-9]{5}-of-[0-9]{5}\\.gguf$").match(path, &groups))
    return groups[1];
  return std::nullopt;
}

/// The one file that stands for the model in `folder`.
static Expected<std::string> findModel(StringRef folder) {
  std::vector<std::string> indices;
  std::vector<std::string> models;
  std::error_code code;
  for (sys::fs::directory_iterator entry(folder, code), end;
       entry != end && !code; entry.increment(code)) {
    StringRef path = entry->path();
    if (sys::path::filename(path).starts_with("."))
      continue;
    if (path.ends_with(".safetensors.index.json"))
      indices.emplace_back(path);
    else if (getSplitStem(path)
                 ? path.take_back(20).starts_with("-00001-")
                 : path.ends_with(".gguf") || path.ends_with(".safetensors"))
      models.emplace_back(path);
  }
  if (code)
    return createFileError(folder, code);
  std::vector<std::string> &found = indices.empty() ? models : indices;
  if (found.empty())
    return fileError(folder, "the folder has no GGUF or safetensors model");
  if (found.size() == 1)
    return found.front();
  sort(found);
  return fileError(folder, "the folder has several models, such as " +
                               quoteName(found[0]) + " and " +
                               quoteName(found[1]) + "; name one");
}

class CheckpointReader {
public:
  Expected<Checkpoint> read(StringRef path) {
    model.path = path;
    if (sys::fs::is_directory(path))
      if (Error error = findModel(path).moveInto(model.path))
        return error;
    bool isIndex = StringRef(model.path).ends_with_insensitive(".json");
    if (Error error = isIndex ? readShards() : readParts())
      return error;
    model.stacks = findStacks(model.tensors);
    return std::move(model);
  }

private:
  Expected<MemoryBufferRef> map(const Twine &path) {
    // Reading a pipe or a device to its end may never finish.
    if (sys::fs::exists(path) && !sys::fs::is_regular_file(path))
      return fileError(path.str(), "not a regular file");
    auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
    if (!file)
      return createFileError(path, file.getError());
    return model.files.emplace_back(std::move(*file))->getMemBufferRef();
  }

  /// Maps a file and takes its tensors; returns the rest of its header.
  Expected<FileHeader> addFile(const Twine &path) {
    Expected<MemoryBufferRef> file = map(path);
    if (!file)
      return file.takeError();
    StringRef name = file->getBufferIdentifier();
    StringRef bytes = file->getBuffer();
    if (Error error = identify(name, bytes).moveInto(model.container))
      return error;
    Expected<FileHeader> header = model.container == Container::GGUF
                                      ? parseGgufHeader(bytes)
                                      : parseSafetensorsHeader(bytes);
    if (!header)
      return createFileError(name, header.takeError());
    for (StoredTensor &tensor : header->tensors)
      tensor.file = name;
    if (Error error = checkLimit("the model's tensor count",
                                 model.tensors.size() + header->tensors.size(),
                                 kMaxTensors))
      return createFileError(name, std::move(error));
    append_range(model.tensors,
                 make_range(std::make_move_iterator(header->tensors.begin()),
                            std::make_move_iterator(header->tensors.end())));
    header->tensors.clear();
    for (auto &[key, texts] : header->metadata)
      append_range(model.metadata[key], texts);
    return header;
  }

  Error sortTensors() {
    sort(model.tensors, [](const StoredTensor &lhs, const StoredTensor &rhs) {
      return lhs.name < rhs.name;
    });
    auto twin =
        std::ranges::adjacent_find(model.tensors, {}, &StoredTensor::name);
    if (twin == model.tensors.end())
      return Error::success();
    StringRef other = std::next(twin)->file;
    return fileError(
        twin->file, "tensor " + quoteName(twin->name) + " appears again" +
                        (other == twin->file ? "" : " in " + quoteName(other)));
  }

  /// Reads a single file, and the other parts if it is one of a split model.
  Error readParts() {
    Expected<FileHeader> given = addFile(model.path);
    if (!given)
      return given.takeError();
    if (given->parts == 1)
      return sortTensors();

    auto describe = [](uint64_t part, uint64_t parts) {
      return formatv("part {0} of {1}", part + 1, parts).str();
    };
    StringRef stem = getSplitStem(model.path).value_or(model.path);
    auto getPartPath = [&](uint64_t part) {
      return formatv("{0}-{1,0+5}-of-{2,0+5}.gguf", stem, part + 1,
                     given->parts)
          .str();
    };
    if (given->part >= given->parts || getPartPath(given->part) != model.path)
      return fileError(model.path,
                       "this is " + describe(given->part, given->parts) +
                           " of a split model, but its name does not end in '" +
                           getPartPath(given->part).substr(stem.size()) + "'");
    for (uint64_t part = 0; part < given->parts; ++part) {
      if (part == given->part)
        continue;
      std::string path = getPartPath(part);
      if (!sys::fs::exists(path))
        return fileError(path, describe(part, given->parts) + " is missing");
      Expected<FileHeader> header = addFile(path);
      if (!header)
        return header.takeError();
      if (header->part != part || header->parts != given->parts)
        return fileError(path, "the file says that it is " +
                                   describe(header->part, header->parts));
    }
    if (given->modelTensors && *given->modelTensors != model.tensors.size())
      return fileError(model.path, "the model should have " +
                                       Twine(*given->modelTensors) +
                                       " tensors, but its parts hold " +
                                       Twine(model.tensors.size()));
    return sortTensors();
  }

  /// Reads every shard that an index names, and checks that it tells the truth.
  Error readShards() {
    model.container = Container::Safetensors;
    Expected<MemoryBufferRef> index = map(model.path);
    if (!index)
      return index.takeError();
    // The path of each shard, by its name in the index.
    StringMap<std::string> shards;
    StringMap<const std::string *> homes;
    auto addShard = [&](StringRef name, StringRef shard) -> Error {
      auto [entry, isNew] = shards.try_emplace(shard);
      homes[name] = &entry->second;
      if (!isNew)
        return Error::success();
      SmallString<128> path = sys::path::parent_path(model.path);
      sys::path::append(path, shard);
      entry->second = path.str();
      if (!shard.ends_with_insensitive(".safetensors"))
        return createStringError("shard " + quoteName(shard) +
                                 " is not a safetensors file");
      if (!sys::fs::exists(path))
        return createStringError("shard " + quoteName(shard) + " is missing");
      return addFile(path).takeError();
    };
    auto checkEntry = [&](StringRef name, StringRef shard) -> Error {
      const StoredTensor *tensor = model.lookup(name);
      if (tensor && tensor->file == shards[shard])
        return Error::success();
      return createStringError("shard " + quoteName(shard) + " lacks tensor " +
                               quoteName(name));
    };
    if (Error error = parseSafetensorsIndex(index->getBuffer(), addShard))
      return createFileError(model.path, std::move(error));
    // A shard may still hold old copies of tensors.
    std::erase_if(model.tensors, [&](const StoredTensor &tensor) {
      const std::string *home = homes.lookup(tensor.name);
      return home && *home != tensor.file;
    });
    if (Error error = sortTensors())
      return error;
    if (Error error = parseSafetensorsIndex(index->getBuffer(), checkEntry))
      return createFileError(model.path, std::move(error));
    return Error::success();
  }

  Checkpoint model;
};

Expected<Checkpoint> Checkpoint::open(StringRef path) {
  return CheckpointReader().read(path);
}

} // namespace bquant
