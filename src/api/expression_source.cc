#include "api/expression_source.h"

#include <cctype>
#include <charconv>
#include <variant>

#include "ops/fused.h"
#include "ops/views.h"

namespace infer {
namespace {

struct Term;
struct Application {
  Fn fn;
  std::vector<Term> operands;
};
/// A variable's position, a number, or a function of other terms.
struct Term : std::variant<int, double, Application> {
  using variant::variant;
};

/// Such as "geluTanh", "gelu_tanh" or "GeluTanh".
std::optional<Fn> function_named(std::string name) {
  std::erase(name, '_');
  const auto is_alike = [](char a, char b) { return std::tolower(a) == std::tolower(b); };
  for (auto number = int(Fn::Cast) + 1; number <= int(Fn::Where); ++number) {
    if (std::ranges::equal(function_of(Fn(number)).name, name, is_alike)) return Fn(number);
  }
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  Term parse() {
    constexpr size_t kLongest = 1000;  // It bounds the recursion.
    if (whole_.size() > kLongest) fail("an expression may have ", kLongest, " characters at most");
    Term term = comparison();
    if (!take("") || !rest_.empty()) expected("an operator");
    return term;
  }

  std::vector<Port> variables;

 private:
  Term comparison() {
    Term left = sum();
    if (take("==")) return apply(Fn::Equal, {left, sum()});
    if (take("<=")) return apply(Fn::LessOrEqual, {left, sum()});
    if (take(">=")) return apply(Fn::LessOrEqual, {sum(), left});
    if (take("<")) return apply(Fn::Less, {left, sum()});
    if (take(">")) return apply(Fn::Less, {sum(), left});
    return left;
  }

  Term sum() { return chain(&Parser::product, {{{"+", Fn::Add}, {"-", Fn::Sub}}}); }
  Term product() { return chain(&Parser::factor, {{{"*", Fn::Mul}, {"/", Fn::Div}}}); }

  Term chain(Term (Parser::*operand)(), std::array<std::pair<std::string_view, Fn>, 2> signs) {
    for (Term left = (this->*operand)();;) {
      const auto sign =
          std::ranges::find_if(signs, [&](const auto& each) { return take(each.first); });
      if (sign == signs.end()) return left;
      left = apply(sign->second, {left, (this->*operand)()});
    }
  }

  Term factor() {
    if (take("-")) return apply(Fn::Neg, {factor()});
    if (take("(")) {
      Term inner = comparison();
      if (!take(")")) expected("\")\"");
      return inner;
    }
    const auto is_in_name = [](std::uint8_t letter) {
      return std::isalnum(letter) || letter == '_';
    };
    const std::string name(rest_.begin(), std::ranges::find_if_not(rest_, is_in_name));
    if (name.empty() || std::isdigit(name[0])) return number();
    rest_.remove_prefix(name.size());
    if (take("(")) return call(name);
    const auto position = std::ranges::find(variables, name, &Port::name) - variables.begin();
    if (position == std::ssize(variables)) {
      variables.push_back({.name = name, .is_type_open = true});
    }
    return static_cast<int>(position);
  }

  Term number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) expected("a number, a name or \"(\"");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  Term call(const std::string& name) {
    const std::optional<Fn> fn = function_named(name);
    if (!fn) fail("there is no element-wise function ", quote(name));
    std::vector<Term> operands{comparison()};
    while (take(",")) operands.push_back(comparison());
    if (!take(")")) expected("\",\" or \")\"");
    if (std::ssize(operands) != function_of(*fn).arity) {
      fail(name, " takes ", function_of(*fn).arity, " operands, not ", operands.size());
    }
    return apply(*fn, std::move(operands));
  }

  /// Numbers have no type until they meet a variable, so what has only numbers is done now.
  static Term apply(Fn fn, std::vector<Term> operands) {
    std::array<double, 3> numbers{};
    for (size_t index = 0; index < operands.size(); ++index) {
      const double* const number = std::get_if<double>(&operands[index]);
      if (!number) return Application{fn, std::move(operands)};
      numbers[index] = *number;
    }
    const Function& function = function_of(fn);
    if (!function.on_floats) fail(function.name, " needs a variable among its operands");
    return function.on_floats(numbers[0], numbers[1], numbers[2]);
  }

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    fail(what, " is expected at position ", whole_.size() - rest_.size(), " of ", quote(whole_));
  }

  std::string_view whole_;
  std::string_view rest_;
};

/// Turns terms into instructions. Until the inputs are all known, the result of instruction `n` is
/// called register `-1 - n`.
class Emitter {
 public:
  explicit Emitter(Inputs variables) : inputs_(variables.begin(), variables.end()) {}

  Value fuse(const Term& term) {
    const DType dtype = emit(term, DType::F32).second;
    Expression expression{static_cast<int>(inputs_.size()), std::move(code_)};
    if (expression.input_count > Expression::kMostInputs ||
        expression.code.size() > Expression::kMostInstructions) {
      unsupported("one kernel can have ", Expression::kMostInputs, " variables and numbers, and ",
                  Expression::kMostInstructions, " operations, but not more");
    }
    for (auto& instruction : expression.code) {
      for (int& operand : instruction.operands) {
        if (operand < 0) operand = expression.input_count - 1 - operand;
      }
    }
    const Values operands = with_common_rank(inputs_);
    expression.wire_out(operands);  // It checks the types.
    return wire(Fused{expression, dtype}, operands);
  }

 private:
  std::pair<int, DType> emit(const Term& term, DType for_number) {
    if (const int* variable = std::get_if<int>(&term)) {
      return {*variable, inputs_[*variable].dtype()};
    }
    if (const double* number = std::get_if<double>(&term)) {
      const Tensor typed = Tensor::scalar(*number).cast(for_number);
      if (!is_float(for_number) && typed.cast(DType::F64).values<double>()[0] != *number) {
        fail("the number ", *number, " does not fit ", for_number);
      }
      const Value constant = inputs_[0].graph().add_constant(typed);
      const auto position = std::ranges::find(inputs_, constant) - inputs_.begin();
      if (position == std::ssize(inputs_)) inputs_.push_back(constant);
      return {static_cast<int>(position), for_number};
    }
    const auto& [fn, operands] = std::get<Application>(term);
    std::vector<int> registers(operands.size());
    DType dtype = DType::F32;
    for (const bool numbers : {false, true}) {
      for (size_t index = 0; index < operands.size(); ++index) {
        if (std::holds_alternative<double>(operands[index]) != numbers) continue;
        const bool is_condition = fn == Fn::Where && index == 0;
        const auto [number, type] = emit(operands[index], is_condition ? DType::Bool : dtype);
        registers[index] = number;
        if (!is_condition) dtype = type;
      }
    }
    code_.push_back({{fn}, std::move(registers)});
    return {-static_cast<int>(code_.size()), code_.back().op.result_type(dtype)};
  }

  Values inputs_;
  std::vector<Expression::Instruction> code_;
};

class ExpressionSource final : public Source {
 public:
  explicit ExpressionSource(std::string_view text) {
    Parser parser(text);
    term_ = parser.parse();
    if (!std::holds_alternative<Application>(term_)) {
      fail("the expression ", quote(text), " does nothing to a variable");
    }
    inputs_ = std::move(parser.variables);
    metadata_.name = text;
  }

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return outputs_; }
  const Metadata& metadata() const override { return metadata_; }

  Values build(Graph& graph, Inputs inputs, std::span<const int> wanted) const override {
    graph.set_name(outputs_[0].name);
    return Values(wanted.size(), Emitter(inputs).fuse(term_));
  }

 private:
  Term term_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_{{.name = "result", .is_type_open = true}};
  Metadata metadata_;
};

}  // namespace

std::unique_ptr<Source> make_expression_source(std::string_view text) {
  return std::make_unique<ExpressionSource>(text);
}

}  // namespace infer
