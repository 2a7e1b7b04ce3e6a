//===- Formula.cpp - The formulas and templates of schemes ----------------===//

#include "Formula.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"
#include <numeric>

using namespace llvm;

namespace bquant {

static constexpr size_t kLongestFormula = 512;

std::string toText(const Datum &datum) {
  const auto *number = std::get_if<int64_t>(&datum);
  return number ? std::to_string(*number) : std::get<std::string>(datum);
}

static bool isTrue(const Datum &datum) {
  return datum != Datum(0) && datum != Datum("");
}

namespace {

/// Evaluates as it parses. What `and`, `or` and `?` leave out cannot fail.
class Evaluator {
public:
  Evaluator(const Variables &variables, StringRef formula)
      : variables(variables), formula(formula), rest(formula) {}

  Expected<Datum> run() {
    if (formula.size() > kLongestFormula)
      return createStringError("a formula has over " + Twine(kLongestFormula) +
                               " characters");
    Datum value = parseChoice();
    if (!rest.trim().empty())
      reject();
    if (!fault.empty())
      return createStringError("the formula '" + formula + "' " + fault);
    return value;
  }

  bool leftRemainder = false;

private:
  Datum fail(const Twine &why) {
    if (isLive && fault.empty())
      fault = why.str();
    return 0;
  }
  Datum reject() {
    if (fault.empty())
      fault = ("cannot be read from '" + rest.trim() + "' on").str();
    rest = "";
    return 0;
  }
  static bool isNameCharacter(char c) { return isAlnum(c) || c == '_'; }
  bool take(StringRef token) {
    rest = rest.ltrim();
    if (isAlpha(token.front()) && rest.take_while(isNameCharacter) != token)
      return false;
    return rest.consume_front(token);
  }
  void expect(StringRef token) {
    if (!take(token))
      reject();
  }
  int64_t getNumber(const Datum &datum) {
    if (const auto *number = std::get_if<int64_t>(&datum))
      return *number;
    fail("computes with the text '" + toText(datum) + "'");
    return 1;
  }
  Datum check(std::optional<int64_t> result) {
    return result && *result != INT64_MIN ? *result : fail("overflows");
  }
  int64_t getDivisor(const Datum &datum) {
    int64_t divisor = getNumber(datum);
    if (divisor <= 0)
      fail("divides by " + Twine(divisor));
    return std::max<int64_t>(divisor, 1);
  }
  Datum parseIf(bool isTaken, Datum (Evaluator::*parse)()) {
    bool wasLive = std::exchange(isLive, isLive && isTaken);
    Datum value = (this->*parse)();
    isLive = wasLive;
    return value;
  }

  Datum parseChoice() {
    Datum value = parseEither();
    if (!take("?"))
      return value;
    Datum first = parseIf(isTrue(value), &Evaluator::parseChoice);
    expect(":");
    Datum second = parseIf(!isTrue(value), &Evaluator::parseChoice);
    return isTrue(value) ? first : second;
  }

  Datum parseEither() {
    Datum value = parseBoth();
    while (take("or"))
      value = isTrue(parseIf(!isTrue(value), &Evaluator::parseBoth)) ||
              isTrue(value);
    return value;
  }

  Datum parseBoth() {
    Datum value = parseComparison();
    while (take("and"))
      value = isTrue(parseIf(isTrue(value), &Evaluator::parseComparison)) &&
              isTrue(value);
    return value;
  }

  Datum parseComparison() {
    if (take("not"))
      return !isTrue(parseComparison());
    Datum value = parseSum();
    if (take("=="))
      return value == parseSum();
    if (take("!="))
      return value != parseSum();
    if (take(">"))
      return getNumber(value) > getNumber(parseSum());
    return value;
  }

  Datum parseSum() {
    Datum value = parseProduct();
    for (bool adds = false; (adds = take("+")) || take("-");) {
      int64_t term = getNumber(parseProduct());
      value = check(checkedAdd(getNumber(value), adds ? term : -term));
    }
    return value;
  }

  Datum parseProduct() {
    Datum value = parseAtom();
    while (true) {
      if (take("*")) {
        value = check(checkedMul(getNumber(value), getNumber(parseAtom())));
      } else if (take("%")) {
        value = getNumber(value) % getDivisor(parseAtom());
      } else if (take("/")) {
        auto [quotient, remainder] =
            std::div(getNumber(value), getDivisor(parseAtom()));
        leftRemainder |= isLive && remainder != 0;
        value = quotient;
      } else {
        return value;
      }
    }
  }

  Datum call(StringRef name, ArrayRef<Datum> arguments) {
    if (name == "has" && arguments.size() == 1)
      return variables.hasCompanion(toText(arguments[0]));
    if (name == "bytes" && arguments.size() == 1) {
      // The first number in the name of a type is its width.
      std::string type = toText(arguments[0]);
      StringRef digits = StringRef(type).drop_until(isDigit);
      uint16_t bits = 0;
      return digits.consumeInteger(10, bits) ? fail("needs a type") : bits / 8;
    }
    if (arguments.size() == 2) {
      int64_t first = getNumber(arguments[0]);
      if (name == "ceil")
        return divideCeilSigned(first, getDivisor(arguments[1]));
      if (name == "gcd")
        return std::gcd(first, getNumber(arguments[1]));
    }
    if (name == "exp2" && arguments.size() == 1) {
      int64_t exponent = getNumber(arguments[0]);
      return exponent < 0 || exponent > 62 ? fail("overflows")
                                           : int64_t{1} << exponent;
    }
    return fail("calls '" + name + "', but no such function takes " +
                Twine(arguments.size()) + " arguments");
  }

  Datum parseAtom() {
    if (take("(")) {
      Datum value = parseChoice();
      expect(")");
      return value;
    }
    if (take("\"")) {
      StringRef text = rest.take_until([](char c) { return c == '"'; });
      rest = rest.drop_front(text.size());
      expect("\"");
      return text.str();
    }
    if (int64_t number = 0; !rest.consumeInteger(10, number))
      return check(number);
    StringRef name = rest.take_while(isNameCharacter);
    if (name.empty())
      return reject();
    rest = rest.drop_front(name.size());
    if (!take("(")) {
      auto found = variables.values.find(name);
      return found != variables.values.end()
                 ? found->second
                 : fail("uses '" + name + "', which no step has set");
    }
    SmallVector<Datum, 2> arguments = {parseChoice()};
    while (take(","))
      arguments.push_back(parseChoice());
    expect(")");
    return call(name, arguments);
  }

  const Variables &variables;
  StringRef formula, rest;
  bool isLive = true;
  std::string fault;
};

} // namespace

Expected<Datum> Variables::evaluate(StringRef formula) const {
  return Evaluator(*this, formula).run();
}

Expected<bool> Variables::holds(StringRef formula) const {
  Expected<Datum> value = evaluate(formula);
  return value ? Expected<bool>(isTrue(*value)) : value.takeError();
}

Expected<std::optional<int64_t>> Variables::getSize(StringRef formula) const {
  Evaluator evaluator(*this, formula);
  Expected<Datum> value = evaluator.run();
  if (!value)
    return value.takeError();
  if (!std::holds_alternative<int64_t>(*value))
    return createStringError("the formula '" + formula + "' is no number");
  return evaluator.leftRemainder ? std::nullopt
                                 : std::optional(std::get<int64_t>(*value));
}

static size_t findOutside(StringRef text, char wanted) {
  int64_t depth = 0;
  for (auto [position, c] : enumerate(text)) {
    if (depth == 0 && c == wanted)
      return position;
    depth += StringRef("({").count(c) - StringRef(")}").count(c);
  }
  return StringRef::npos;
}

SmallVector<StringRef> splitOutside(StringRef text, char separator) {
  SmallVector<StringRef> parts;
  for (size_t end = 0; end != StringRef::npos; text = text.substr(end + 1)) {
    end = findOutside(text, separator);
    parts.push_back(text.take_front(end).trim());
  }
  return parts;
}

Expected<std::string> Variables::expand(StringRef text) const {
  constexpr size_t kMostHoles = 256;
  if (text.count('{') > kMostHoles)
    return createStringError("a template has over " + Twine(kMostHoles) +
                             " formulas");
  std::string result;
  for (size_t open = 0; (open = text.find('{')) != StringRef::npos;) {
    result += text.take_front(open);
    text = text.drop_front(open + 1);
    size_t close = findOutside(text, '}');
    if (close == StringRef::npos)
      return createStringError("nothing closes '{" + text + "'");
    StringRef hole = text.take_front(close);
    text = text.drop_front(close + 1);
    size_t mark = findOutside(hole, '?');
    Expected<Datum> value = evaluate(hole.take_front(mark));
    if (!value)
      return value.takeError();
    if (mark == StringRef::npos) {
      result += toText(*value);
      continue;
    }
    SmallVector<StringRef> branches =
        splitOutside(hole.drop_front(mark + 1), '|');
    branches.emplace_back();
    Expected<std::string> chosen = expand(branches[!isTrue(*value)]);
    if (!chosen)
      return chosen.takeError();
    result += *chosen;
  }
  return result + text.str();
}

} // namespace bquant
