//===- Parser.cpp - Parses PTX and numbers its registers ------------------===//

#include "Message.h"
#include "Syntax/Lexer.h"
#include "Syntax/Syntax.h"

#include <bit>
#include <cctype>
#include <charconv>
#include <unordered_map>

namespace bquant::sim {
namespace {

constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 30;

bool startsWithDigit(std::string_view token) {
  return !token.empty() && std::isdigit(static_cast<unsigned char>(token[0]));
}

std::optional<uint64_t> toNumber(std::string_view digits, int base = 10) {
  uint64_t value = 0;
  auto [end, status] =
      std::from_chars(digits.begin(), digits.end(), value, base);
  if (status != std::errc() || end != digits.end())
    return std::nullopt;
  return value;
}

/// The registers that one pair of braces declares.
struct RegisterScope {
  struct Declaration {
    bool isWide = false;
    /// `%r<3>` declares %r0 to %r2. Zero for a single register.
    uint64_t count = 0;
  };

  const Declaration *findDeclaration(std::string_view name) const {
    if (auto it = declared.find(name);
        it != declared.end() && !it->second.count)
      return &it->second;
    size_t stem = name.find_last_not_of("0123456789") + 1;
    std::optional<uint64_t> index = toNumber(name.substr(stem));
    auto it = declared.find(name.substr(0, stem));
    return index && it != declared.end() && *index < it->second.count
               ? &it->second
               : nullptr;
  }

  std::unordered_map<std::string_view, Declaration> declared;
  /// Registers get their rows when first used.
  std::unordered_map<std::string_view, Register> used;
};

class Parser {
public:
  Parser(std::string_view text, std::string &error)
      : lexer(text), error(error) {}

  ModuleSyntax parseModule() {
    while (isGood() && !lexer.peek().empty())
      parseTopLevel();
    if (!module.target.version)
      fail({"the module has no .target"});
    return std::move(module);
  }

private:
  bool isGood() const { return error.empty(); }

  void fail(Message message) {
    if (isGood())
      error = join({"PTX line ", lexer.getLine(), ": ", join(message)});
  }

  void failExpecting(std::string_view what) {
    if (lexer.peek().empty())
      fail({"expected ", what, ", but the text ends"});
    fail({"expected ", what, ", but found '", lexer.peek(), "'"});
  }

  void expect(std::string_view token) {
    if (!lexer.take(token))
      failExpecting(join({"'", token, "'"}));
  }

  void skipLine() {
    uint32_t line = lexer.getLine();
    while (!lexer.peek().empty() && lexer.getLine() == line)
      lexer.next();
  }

  template <typename Fn>
  void parseList(Fn parseElement) {
    parseElement();
    while (isGood() && lexer.take(","))
      parseElement();
  }

  std::string_view parseName() {
    std::string_view token = lexer.peek();
    if (token.empty() ||
        !(std::isalpha(static_cast<unsigned char>(token[0])) ||
          token[0] == '_' || token[0] == '$' || token[0] == '%'))
      failExpecting("a name");
    return lexer.next();
  }

  Operand parseLiteral() {
    bool isNegative = lexer.take("-");
    std::string_view token = lexer.peek();
    if (double number = 0;
        token.find('.') != std::string_view::npos &&
        std::from_chars(token.begin(), token.end(), number).ptr ==
            token.end()) {
      lexer.next();
      return {.kind = Operand::Double,
              .value = std::bit_cast<uint64_t>(isNegative ? -number : number)};
    }
    if (token.ends_with('U'))
      token.remove_suffix(1);
    Operand literal;
    int base = 10;
    if (token.size() > 1 && token[0] == '0') {
      int prefix = std::tolower(static_cast<unsigned char>(token[1]));
      base = std::isdigit(prefix) ? 8 : prefix == 'b' ? 2 : 16;
      if (prefix == 'f' || prefix == 'd')
        literal.kind = prefix == 'f' ? Operand::Float : Operand::Double;
      token.remove_prefix(base == 8 ? 1 : 2);
    }
    std::optional<uint64_t> value = toNumber(token, base);
    if (!value || (isNegative && literal.kind != Operand::Integer))
      failExpecting("a number");
    lexer.next();
    literal.value = isNegative ? -value.value_or(0) : value.value_or(0);
    return literal;
  }

  uint64_t parseCount() {
    uint64_t count = parseLiteral().value;
    if (count > kMaxVariableBytes)
      fail({"the number ", count, " is out of range"});
    return isGood() ? count : 1;
  }

  Type parseType() {
    std::optional<Type> type;
    if (lexer.peek().starts_with('.'))
      type = Type::parse(lexer.peek().substr(1));
    if (!type)
      failExpecting("a type");
    lexer.next();
    return type.value_or(Type());
  }

  std::optional<Space> takeSpace() {
    if (lexer.take(".global"))
      return Space::Global;
    if (lexer.take(".const"))
      return Space::Const;
    if (lexer.take(".shared"))
      return Space::Shared;
    if (lexer.take(".local"))
      return Space::Local;
    return std::nullopt;
  }

  void parseTopLevel() {
    if (lexer.peek() == ".version" || lexer.peek() == ".file")
      return skipLine();
    if (lexer.take(".target"))
      return parseTarget();
    if (lexer.take(".address_size"))
      return expect("64");
    bool isExternal = lexer.take(".extern");
    if (!lexer.take(".visible"))
      lexer.take(".weak");
    if (lexer.take(".entry"))
      return parseKernel();
    if (lexer.peek() == ".func")
      return fail({"device functions are not simulated; inline them"});
    std::optional<Space> space = takeSpace();
    if (!space)
      return failExpecting("a kernel or a variable");
    if (isExternal && space != Space::Shared)
      return fail({"only shared memory can be external"});
    module.variables.push_back(parseVariable(*space));
    module.variables.back().isExternal = isExternal;
    expect(";");
  }

  void parseTarget() {
    std::string_view name = lexer.peek();
    bool hasSuffix = name.ends_with('a') || name.ends_with('f');
    std::optional<uint64_t> version;
    if (name.starts_with("sm_"))
      version = toNumber(name.substr(3, name.size() - 3 - hasSuffix));
    if (!version)
      return failExpecting("a target such as sm_90");
    module.target = {name, static_cast<unsigned>(*version),
                     hasSuffix ? name.back() : '\0'};
    skipLine();
  }

  Variable parseVariable(Space space) {
    Variable variable{.space = space};
    uint64_t alignment = lexer.take(".align") ? parseCount() : 0;
    uint64_t elementBytes = (parseType().getTotalBits() + 7) / 8;
    if (lexer.take(".ptr")) {
      takeSpace();
      if (lexer.take(".align"))
        parseCount();
    }
    variable.alignment = alignment ? alignment : elementBytes;
    if (!std::has_single_bit(variable.alignment))
      fail({"the alignment ", alignment, " is no power of two"});
    variable.name = parseName();
    variable.bytes = elementBytes;
    if (lexer.take("[")) {
      variable.bytes *= lexer.peek() == "]" ? 0 : parseCount();
      expect("]");
    }
    if (lexer.take("="))
      parseInitializer(variable, elementBytes);
    return variable;
  }

  void parseInitializer(Variable &variable, uint64_t elementBytes) {
    bool isList = lexer.take("{");
    parseList([&] {
      uint64_t value = parseLiteral().value;
      for (uint64_t byte = 0; byte < elementBytes; ++byte)
        variable.initializer.push_back(value >> 8 * byte);
    });
    if (isList)
      expect("}");
    if (variable.initializer.size() > variable.bytes)
      fail({"the initializer of '", variable.name, "' is too long"});
  }

  void parseKernel() {
    kernel = {.name = parseName()};
    if (lexer.take("(") && !lexer.take(")")) {
      parseList([&] {
        expect(".param");
        kernel.variables.push_back(parseVariable(Space::Param));
      });
      expect(")");
    }
    while (isGood() && !lexer.take("{"))
      parseKernelDirective();
    openScope();
    while (isGood() && !registerScopes.empty())
      parseBodyItem();
    module.kernels.push_back(std::move(kernel));
  }

  void parseKernelDirective() {
    auto parseProduct = [&] {
      uint64_t product = 1;
      parseList([&] { product *= parseCount(); });
      return product;
    };
    if (lexer.take(".maxntid"))
      kernel.maxThreads = std::min(kernel.maxThreads, parseProduct());
    else if (lexer.take(".reqntid"))
      kernel.requiredThreads = parseProduct();
    else if (lexer.take(".minnctapersm") || lexer.take(".maxnreg"))
      parseCount();
    else
      failExpecting("the kernel's body");
  }

  void openScope() {
    kernel.scopes.push_back({.parent = scope});
    scope = kernel.scopes.size() - 1;
    registerScopes.emplace_back();
  }

  void parseBodyItem() {
    if (lexer.take("{")) {
      openScope();
    } else if (lexer.take("}")) {
      scope = kernel.scopes[scope].parent;
      registerScopes.pop_back();
    } else if (lexer.take(".reg")) {
      parseRegisters();
    } else if (lexer.peek() == ".loc" || lexer.peek() == ".pragma") {
      skipLine();
    } else if (std::optional<Space> space = takeSpace()) {
      kernel.variables.push_back(parseVariable(*space));
      expect(";");
    } else if (!lexer.take(";")) {
      parseStatementOrLabel();
    }
  }

  void parseRegisters() {
    bool isWide = parseType().getTotalBits() == 64;
    parseList([&] {
      auto &declaration = registerScopes.back().declared[parseName()];
      declaration.isWide = isWide;
      if (lexer.take("<")) {
        declaration.count = parseCount();
        expect(">");
      }
    });
    expect(";");
  }

  std::optional<Register> findRegister(std::string_view name) {
    for (auto it = registerScopes.rbegin(); it != registerScopes.rend(); ++it) {
      if (auto found = it->used.find(name); found != it->used.end())
        return found->second;
      if (const auto *declaration = it->findDeclaration(name)) {
        Register reg{kernel.registerRows, declaration->isWide};
        kernel.registerRows += reg.isWide ? 2 : 1;
        return it->used[name] = reg;
      }
    }
    return std::nullopt;
  }

  void parseLabel(std::string_view name) {
    Label label{static_cast<uint32_t>(kernel.statements.size())};
    if (lexer.take(".branchtargets"))
      parseList([&] { label.targets.push_back(parseName()); });
    kernel.scopes[scope].labels.emplace_back(name, std::move(label));
  }

  void parseStatementOrLabel() {
    Statement statement{.line = lexer.getLine(), .scope = scope};
    const char *start = lexer.peek().begin();
    if (lexer.take("@"))
      statement.guard = parseScalar();
    statement.opcode = parseName();
    if (!statement.guard && lexer.take(":"))
      return parseLabel(statement.opcode);
    if (lexer.peek() != ";")
      parseList([&] { statement.operands.push_back(parseOperand()); });
    statement.text = {start, lexer.peek().begin()};
    expect(";");
    kernel.statements.push_back(std::move(statement));
  }

  Operand parseScalar() {
    if (lexer.peek() == "-" || startsWithDigit(lexer.peek()))
      return parseLiteral();
    if (lexer.take("_"))
      return {.kind = Operand::Sink};
    Operand operand{.kind = Operand::Name, .isNegated = lexer.take("!")};
    operand.name = parseName();
    if (std::optional<Register> reg = findRegister(operand.name)) {
      operand.kind = Operand::Reg;
      operand.reg = *reg;
    }
    if (lexer.take("+") || lexer.peek() == "-")
      operand.value = parseLiteral().value;
    return operand;
  }

  Operand parseOperand() {
    if (lexer.take("[")) {
      Operand address = parseScalar();
      address.isAddress = true;
      expect("]");
      return address;
    }
    Operand list{.kind = Operand::List};
    if (lexer.take("{")) {
      parseList([&] { list.elements.push_back(parseScalar()); });
      expect("}");
      return list;
    }
    Operand first = parseScalar();
    if (!lexer.take("|"))
      return first;
    list.elements = {first, parseScalar()};
    return list;
  }

  Lexer lexer;
  std::string &error;
  ModuleSyntax module;
  KernelSyntax kernel;
  uint32_t scope = 0;
  std::vector<RegisterScope> registerScopes;
};

} // namespace

ModuleSyntax parseModule(std::string_view ptx, std::string &error) {
  return Parser(ptx, error).parseModule();
}

} // namespace bquant::sim
