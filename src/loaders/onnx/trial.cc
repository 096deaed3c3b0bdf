#include "loaders/onnx/trial.h"

#include <algorithm>
#include <numeric>

#include "core/symbols.h"
#include "loaders/onnx/gaps.h"
#include "loaders/onnx/importer.h"
#include "loaders/onnx/scope.h"

namespace infer::onnx {
namespace {

/// How much of a value's fact is what a real call would have, and so which failures are real.
enum class Certainty : std::uint8_t {
  Nothing,  ///< Only what is wrong with an attribute.
  Type,     ///< Also what is unsupported.
  Shape,    ///< Every failure.
};

constexpr int64_t kMadeUpSize = 64;

class Trial {
 public:
  using Report = std::function<void(const NodeDef&, const std::string&)>;

  Trial(const Program& program, WeightStore& weights, const Report& report)
      : program_(program), graph_(symbols_, weights), report_(report) {
    graph_.first_guess = 0;  // There are no values to compute a measurement from.
  }

  void visit(const GraphDef& definition, Scope* outer, Certainty most) {
    Scope scope(program_, graph_, definition, outer);
    for (const Port& port : definition.inputs) {
      const Certainty certainty = outer ? Certainty::Nothing : certainty_of(port);
      make_up(scope, port.name, fact_of(port), certainty);
    }
    for (const auto& [name, constant] : definition.initializers) {
      scope.define(name, graph_.add_constant(constant));
      const bool was_read = constant.weight->size() == volume(constant.view.shape);
      const bool is_default =
          certainties_.contains(name) && program_.document().metadata.ir_version > 3;
      certainties_[name] = was_read && !is_default ? Certainty::Shape : Certainty::Type;
    }
    std::vector<int> outputs(definition.outputs.size());
    std::iota(outputs.begin(), outputs.end(), 0);
    for (const NodeDef* node : program_.order(definition, outputs)) visit(*node, scope, most);
  }

 private:
  static Certainty certainty_of(const Port& port) {
    if (!port.shape || port.is_optional) return Certainty::Nothing;
    const auto is_fixed = [](const Dimension& axis) { return axis.size.has_value(); };
    return std::ranges::all_of(*port.shape, is_fixed) ? Certainty::Shape : Certainty::Type;
  }

  static Fact fact_of(const Port& port) {
    if (!port.shape) return {port.dtype, Dims(is_container(port.dtype) ? 1 : 2, 2)};
    Fact fact{port.dtype};
    for (const Dimension& axis : *port.shape) fact.shape.push_back(axis.size.value_or(kMadeUpSize));
    return fact;
  }

  void make_up(Scope& scope, std::string_view name, const Fact& like, Certainty certainty) {
    scope.define(name, graph_.add_input(0, {like.dtype, like.shape}));
    certainties_[name] = certainty;
  }

  void visit(const NodeDef& node, Scope& scope, Certainty most) {
    Certainty certainty = most;
    for (const std::string& name : node.inputs) {
      if (!name.empty()) certainty = std::min(certainty, certainties_[name]);
    }
    for (const GraphDef* body : subgraphs_of(node)) {
      // A branch may be meant for other shapes, and so never be taken on these.
      visit(*body, &scope, std::min(most, Certainty::Type));
      certainty = Certainty::Nothing;
    }
    const bool is_lowered = !gap_of(node, program_) && lower(node, scope, certainty);
    // Most operators keep the type and shape of their first input.
    const bool has_input = !node.inputs.empty() && !node.inputs[0].empty();
    for (const std::string& name : node.outputs) {
      certainties_[name] = certainty;
      if (is_lowered) continue;
      make_up(scope, name, has_input ? scope.look_up(node.inputs[0]).fact() : fact_of({}),
              Certainty::Nothing);
    }
  }

  bool lower(const NodeDef& node, Scope& scope, Certainty& certainty) {
    const int symbols = symbols_.count();
    const auto doubt_guesses = [&] {
      if (symbols_.count() > symbols) certainty = Certainty::Nothing;
    };
    try {
      scope.lower(node);
      doubt_guesses();
      return true;
    } catch (const AttributeError& error) {
      report_(node, error.what());
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Cancelled) throw;
      doubt_guesses();
      if (certainty >=
          (error.kind() == Error::Kind::Unsupported ? Certainty::Type : Certainty::Shape)) {
        report_(node, error.what());
      }
    }
    return false;
  }

  const Program& program_;
  Symbols symbols_;
  Graph graph_;
  const Report& report_;
  std::unordered_map<std::string_view, Certainty> certainties_;
};

}  // namespace

void try_lowering(const Program& program, WeightStore& weights, const Trial::Report& report) {
  const Document& document = program.document();
  const Certainty most = document.gaps.empty() ? Certainty::Shape : Certainty::Nothing;
  Trial(program, weights, report).visit(document.graph, nullptr, most);
}

}  // namespace infer::onnx
