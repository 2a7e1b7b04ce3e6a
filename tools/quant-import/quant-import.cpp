//===- quant-import.cpp - Writes the products of a checkpoint's weights ---===//

#include "bquant/Import/Manifest.h"
#include "bquant/Import/ModuleWriter.h"
#include "bquant/Support/Output.h"
#include "bquant/Support/Tool.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatAdapters.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace bquant;

namespace {

struct Flags {
  cl::OptionCategory category{"quant-import options"};
  cl::opt<std::string> input{
      cl::Positional, cl::Required, cl::cat(category),
      cl::desc("<GGUF file, safetensors file or index, or model folder>")};
  cl::opt<std::string> output{"o", cl::init("-"), cl::value_desc("file"),
                              cl::desc("Where to write"), cl::cat(category)};
  cl::list<std::string> tensors{"tensor", cl::value_desc("name"),
                                cl::cat(category),
                                cl::desc("Import only the weights whose codes "
                                         "are in this tensor; may repeat")};
  cl::opt<bool> list{"list", cl::cat(category),
                     cl::desc("List the tensors, their formats and shapes")};
  cl::opt<bool> json{
      "json", cl::cat(category),
      cl::desc(
          "Describe all layers and tensors, for a program that loads them")};
  cl::opt<std::string> activations{
      "activations", cl::value_desc("f32|f16|bf16"), cl::cat(category),
      cl::desc("The type of x (default: f32 for GGUF, else bf16)")};
  cl::opt<std::string> quantization{
      "quantize-activations", cl::value_desc("none|q8|nvfp4|mxfp4"),
      cl::desc(
          "What to round x to (default: q8 for quantized GGUF, else none)"),
      cl::cat(category)};
  cl::opt<std::string> outputType{
      "output-type", cl::value_desc("f32|f16|bf16"), cl::cat(category),
      cl::desc("The type of y (default: that of x)")};
  cl::opt<bool> bias{
      "bias", cl::init(true), cl::cat(category),
      cl::desc("Add the bias of each layer that has one (default); "
               "--bias=false gives the bare product")};
  cl::list<std::string> schemes{
      "schemes", cl::value_desc("file"), cl::cat(category),
      cl::desc("Try the schemes of this YAML file before the built-in ones; "
               "may repeat")};
  cl::opt<bool> stackExperts{
      "stack-experts", cl::cat(category),
      cl::desc("Take experts that are stored one by one as a stack")};
  cl::opt<bool> sortColumns{
      "sort-columns", cl::cat(category),
      cl::desc("For act-order weights, add a function that sorts their columns "
               "at load, and multiply its results")};
};

} // namespace

/// Checks a flag against the choices that its help shows, in any case.
static Error checkChoice(cl::opt<std::string> &flag) {
  flag = StringRef(flag).lower();
  SmallVector<StringRef, 4> choices;
  flag.ValueStr.split(choices, '|');
  if (flag.getNumOccurrences() == 0 || is_contained(choices, flag.getValue()))
    return Error::success();
  return createStringError("--" + flag.ArgStr + " takes " + flag.ValueStr +
                           ", not " + quoteName(flag));
}

static void listTensors(const Model &model,
                        ArrayRef<const StoredTensor *> tensors,
                        raw_ostream &os) {
  size_t width = 6;
  for (const StoredTensor &tensor : make_pointee_range(tensors))
    width = std::max(width, tensor.name.size());
  auto printRow = [&](StringRef name, StringRef format, StringRef shape,
                      StringRef note) {
    std::string row =
        formatv("{0}  {1,-10}  {2,-16}  {3}",
                fmt_align(name, AlignStyle::Left, width), format, shape, note);
    os << StringRef(row).rtrim() << '\n';
  };
  printRow("tensor", "format", "shape", "note");
  for (const StoredTensor &tensor : make_pointee_range(tensors)) {
    TensorRole role = model.classify(tensor);
    std::string name = makePrintable(tensor.name);
    if (role.kind == TensorRole::Kind::Codes)
      printRow(name, role.weights.format, formatShape(role.weights.shape), "");
    else
      printRow(name, makePrintable(tensor.type), formatShape(tensor.shape),
               (role.kind == TensorRole::Kind::Unsupported ? "skipped: " : "") +
                   role.reason);
  }
}

/// A tensor that cannot be imported is an error only if it was asked for.
static Error importTensors(const Model &model,
                           ArrayRef<const StoredTensor *> tensors,
                           bool areNamed, ModuleWriter &writer) {
  for (const StoredTensor &tensor : make_pointee_range(tensors)) {
    TensorRole role = model.classify(tensor);
    if (role.kind == TensorRole::Kind::Codes)
      role.reason = toString(writer.add(role.weights));
    else if (role.kind != TensorRole::Kind::Unsupported && !areNamed)
      continue;
    if (role.reason.empty())
      continue;
    std::string subject = quoteName(tensor.name) + ": it " + role.reason;
    if (areNamed)
      return createFileError(tensor.file,
                             createStringError("cannot import " + subject));
    WithColor::warning(errs(), "quant-import") << "skipped " << subject << '\n';
  }
  if (writer.empty())
    return createFileError(model.checkpoint.getPath(),
                           createStringError("there are no weights to import"));
  return Error::success();
}

static std::vector<const StoredTensor *> selectAll(const Checkpoint &checkpoint,
                                                   bool stacksExperts) {
  DenseSet<const StoredTensor *> stacked;
  std::vector<const StoredTensor *> tensors;
  if (stacksExperts)
    for (const StoredTensor &stack : checkpoint.getStacks()) {
      tensors.push_back(&stack);
      stacked.insert_range(stack.experts);
    }
  for (const StoredTensor &tensor : checkpoint.getTensors())
    if (!stacked.contains(&tensor))
      tensors.push_back(&tensor);
  std::ranges::sort(tensors, {}, &StoredTensor::name);
  return tensors;
}

static Error run(Flags &flags) {
  for (auto *flag :
       {&flags.activations, &flags.quantization, &flags.outputType})
    if (Error error = checkChoice(*flag))
      return error;
  if (flags.json && (flags.list || !flags.tensors.empty()))
    return createStringError("--json takes neither --list nor --tensor");
  Expected<Checkpoint> checkpoint = Checkpoint::open(flags.input);
  if (!checkpoint)
    return checkpoint.takeError();
  std::vector<std::string> inputs = checkpoint->getFiles();
  append_range(inputs, flags.schemes);
  if (Error error = checkOutputs(flags.output.getValue(), inputs))
    return error;
  Expected<Model> model = Model::read(*checkpoint, flags.schemes);
  if (!model)
    return model.takeError();

  SetVector<const StoredTensor *> tensors;
  for (const std::string &name : flags.tensors) {
    Expected<const StoredTensor &> tensor = checkpoint->get(name);
    if (!tensor)
      return tensor.takeError();
    tensors.insert(&*tensor);
  }
  if (flags.tensors.empty())
    tensors.insert_range(selectAll(*checkpoint, flags.stackExperts));

  std::string text;
  raw_string_ostream os(text);
  if (flags.list || flags.json) {
    (flags.json ? printManifest : listTensors)(*model, tensors.getArrayRef(),
                                               os);
    return writeOutput(flags.output, text);
  }
  ModuleWriter writer(*model,
                      {flags.activations, flags.quantization, flags.outputType,
                       flags.bias, flags.sortColumns});
  if (Error error = importTensors(*model, tensors.getArrayRef(),
                                  !flags.tensors.empty(), writer))
    return error;
  writer.print(os);
  return writeOutput(flags.output, text);
}

int main(int argc, char **argv) {
  Tool program("quant-import", argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(
      argc, argv, "Writes a function for each kind of weights in a model\n");
  return program.finish(run(flags));
}
