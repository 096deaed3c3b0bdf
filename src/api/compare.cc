#include "infer/compare.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "api/model_impl.h"
#include "api/original_graph.h"
#include "backends/cpu/cpu_device.h"
#include "core/job.h"
#include "optim/optimize.h"
#include "runtime/executor.h"

// Making every tensor an output would stop the fusions, and hide what is wrong with them. So the
// model is cut short instead, and bisection finds the earliest cut that differs; then the fewest
// patches with which it does.
namespace infer {
namespace {

/// How many patches may be made. A device's preferences ignore that limit, and need their own.
struct Allowance {
  size_t patches = SIZE_MAX;
  size_t preferences = SIZE_MAX;
};

constexpr Allowance kAllPatches;

/// What it takes to make just these patches again.
Allowance allowance_for(std::span<const std::string> patches, const Target& target) {
  Allowance allowance{patches.size(), 0};
  for (const Rule& rule : target.preferences()) {
    allowance.preferences +=
        std::ranges::count_if(patches, [lead = cat(rule.name, " at ")](const std::string& patch) {
          return patch.starts_with(lead);
        });
  }
  return allowance;
}

/// A device whose preferences stop, in one graph, when a count runs out.
class Rationed final : public Target {
 public:
  Rationed(const Target& target, const Graph& graph, size_t& left)
      : target_(target), graph_(graph), left_(left) {}

  bool accepts(const Op& op, Inputs inputs) const override { return target_.accepts(op, inputs); }
  Rules fusions() const override { return target_.fusions(); }
  Rules preferences() const override {
    Rules rules = target_.preferences();
    for (Rule& rule : rules) {
      rule.propose = [this, propose = rule.propose](Match& m) {
        if (m.root().graph != &graph_) return propose(m);  // A loop's body is on trial.
        const bool applies = left_ > 0 && propose(m);
        left_ -= applies ? 1 : 0;
        return applies;
      };
    }
    return rules;
  }

 private:
  const Target& target_;
  const Graph& graph_;
  size_t& left_;
};

/// One of the file's tensors.
struct Landmark {
  size_t position;  ///< Among the named values.
  std::string name;
  std::string node;
  int wired_by;     ///< The last node of the graph that is wired when it is.
  int last_reader;  ///< A node of the graph.
};

std::vector<Landmark> landmarks_of(const NamedValues& names) {
  std::vector<Landmark> landmarks;
  int wired = 0;
  for (size_t position = 0; position < names.size(); ++position) {
    const auto& [name, value] = names[position];
    // A second name for a value is no further on in the model.
    if (value.constant() || (!landmarks.empty() && value == names[position - 1].value)) continue;
    wired = std::max(wired, value.node().id);
    Landmark& added = landmarks.emplace_back(position, name, value.node().name, wired, 0);
    for (const Use& use : value.node().uses[value.slot()]) {
      added.last_reader = std::max(added.last_reader, use.node->id);
    }
  }
  return landmarks;
}

/// A model whose outputs are some of its tensors.
class Excerpt final : public Source {
 public:
  Excerpt(const Source& model, std::vector<Landmark> wanted)
      : model_(model), wanted_(std::move(wanted)) {
    for (const Landmark& landmark : wanted_) outputs_.push_back({landmark.name});
  }

  const std::vector<Port>& inputs() const override { return model_.inputs(); }
  const std::vector<Port>& outputs() const override { return outputs_; }
  const Metadata& metadata() const override { return model_.metadata(); }

  Values build(Graph& graph, Inputs inputs, std::span<const int> /*wanted*/) const override {
    NamedValues names;
    model_.build_named(graph, inputs, names);
    Values values;
    for (const Landmark& landmark : wanted_) {
      if (landmark.position >= names.size() || names[landmark.position].name != landmark.name) {
        fail("the model takes another branch, and does not compute ", quote(landmark.name));
      }
      values.push_back(names[landmark.position].value);
    }
    return values;
  }

 private:
  const Source& model_;
  std::vector<Landmark> wanted_;
  std::vector<Port> outputs_;
};

/// What came of one run.
struct Outcome {
  NamedTensors outputs;
  std::optional<Error> error;
  std::vector<std::string> patches;  ///< Of every plan that was built, loops' bodies too.
  std::unordered_map<std::string, std::string> kernels;  ///< The first, for each node.
  std::string last_kernel;
  Shape sizes;
};

/// Rounding errors are in proportion to a tensor's usual magnitude, even in elements near zero.
Tolerance scaled_to(const Tensor& expected, Tolerance tolerance) {
  if (!is_float(expected.dtype())) return tolerance;
  const Tensor wide = expected.cast(DType::F64).contiguous();
  double mean = 0;
  for (const double value : wide.values<double>()) {
    if (std::isfinite(value)) mean += std::abs(value) / static_cast<double>(wide.size());
  }
  return {tolerance.relative, tolerance.absolute + tolerance.relative * mean};
}

class Investigation {
 public:
  Investigation(Engine& model, const NamedTensors& inputs, const CompareOptions& options)
      : model_(model), inputs_(inputs), options_(options) {}

  CompareReport conduct() {
    const Outcome got = run(model_);
    const Job job(model_.heap());
    const auto lock = model_.lock_weights();
    const Outcome want = run_reference(model_.shared_source());
    CompareReport report;
    for (const auto& [name, tensor] : want.outputs) {
      report.outputs.push_back(judge(got, report.outputs.size(), name, tensor));
    }
    if (std::ranges::all_of(report.outputs, &Comparison::matches)) return report;

    landmarks_ = landmarks_of(OriginalGraph(model_, inputs_, want.sizes).names());
    expected_ = run_reference(std::make_shared<Excerpt>(model_.source(), landmarks_)).outputs;
    const auto cuts = std::views::iota(size_t{0}, landmarks_.size());
    const auto cut = std::ranges::partition_point(cuts, [&](size_t at) {
      return !run_cut(at, model_.shared_device(), kAllPatches).difference;
    });
    if (cut != cuts.end()) report.divergence = blame(*cut);
    return report;
  }

 private:
  struct Finding {
    Outcome outcome;
    std::optional<Divergence> difference;
  };

  Outcome run(Engine& engine) const {
    Outcome outcome;
    Executor executor(engine);
    executor.set_seed(0);
    executor.cancellation().reset(options_.timeout);
    try {
      outcome.outputs = executor.run(inputs_, {}, {});
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::Invalid) throw;
      return {.error = error};
    }
    outcome.sizes = executor.bindings().back()->values();
    for (const auto& binding : executor.bindings()) {
      for (const BoundStep& bound : binding->steps()) {
        outcome.last_kernel = kernel_name(bound);
        outcome.kernels.try_emplace(bound.step->name, outcome.last_kernel);
      }
    }
    return outcome;
  }

  /// Rewrites as for the model's own device, as far as is allowed, and runs on `device`.
  Outcome run(std::shared_ptr<const Source> source, std::shared_ptr<const Backend> device,
              Allowance left) const {
    std::vector<std::string> patches;
    const auto rewrite = [&](Graph& graph) {
      if (left.patches == 0) return RewriteLog();
      const Rationed target(model_.device(), graph, left.preferences);
      RewriteLog log =
          model_.optimizes() ? optimize(graph, target, left.patches) : legalize(graph, target);
      left.patches -= std::min(left.patches, log.patches.size());
      patches.insert(patches.end(), log.patches.begin(), log.patches.end());
      return log;
    };
    Engine engine(model_, std::move(source), std::move(device), rewrite);
    Outcome outcome = run(engine);
    outcome.patches = std::move(patches);
    return outcome;
  }

  Outcome run_reference(std::shared_ptr<const Source> source) const {
    Outcome outcome = run(std::move(source), reference_, {0, 0});
    if (outcome.error) throw Error(*outcome.error);
    return outcome;
  }

  Comparison judge(const Outcome& got, size_t output, const std::string& name,
                   const Tensor& expected) const {
    if (got.error) return {name, cat("it cannot be computed: ", got.error->what())};
    return compare(name, got.outputs.at(output), expected, scaled_to(expected, options_.tolerance));
  }

  /// Computes one landmark, and the earlier ones that the rest of the model still needs.
  Finding run_cut(size_t at, std::shared_ptr<const Backend> device, Allowance allowance) const {
    std::vector<size_t> numbers{at};
    for (size_t earlier = 0; earlier < at; ++earlier) {
      if (landmarks_[earlier].last_reader > landmarks_[at].wired_by) numbers.push_back(earlier);
    }
    std::vector<Landmark> wanted;
    for (const size_t number : numbers) wanted.push_back(landmarks_[number]);
    Finding finding{
        run(std::make_shared<Excerpt>(model_.source(), wanted), std::move(device), allowance)};
    for (size_t index = 0; index < wanted.size() && !finding.difference; ++index) {
      const Comparison comparison =
          judge(finding.outcome, index, wanted[index].name, expected_.at(numbers[index]));
      if (!comparison.matches()) finding.difference = Divergence{comparison, wanted[index].node};
    }
    return finding;
  }

  std::optional<Divergence> blame(size_t cut) const {
    auto [outcome, divergence] = run_cut(cut, model_.shared_device(), kAllPatches);
    if (!divergence) return std::nullopt;
    if (!run_cut(cut, reference_, kAllPatches).difference) {
      // A step that ends in an epilogue is named after its first node.
      const auto own = outcome.kernels.find(divergence->node);
      divergence->kernel = own == outcome.kernels.end() ? outcome.last_kernel : own->second;
      return divergence;
    }
    const auto numbers = std::views::iota(size_t{0}, outcome.patches.size());
    const auto culprit = std::ranges::partition_point(numbers, [&](size_t last) {
      const Allowance allowance =
          allowance_for(std::span(outcome.patches).first(last + 1), model_.device());
      return !run_cut(cut, model_.shared_device(), allowance).difference;
    });
    if (culprit != numbers.end()) divergence->patch = outcome.patches[*culprit];
    return divergence;
  }

  Engine& model_;
  const NamedTensors& inputs_;
  const CompareOptions& options_;
  const std::shared_ptr<const Backend> reference_ = cpu::make_reference_device();
  std::vector<Landmark> landmarks_;
  NamedTensors expected_;  // For each landmark.
};

}  // namespace

CompareReport compare(const Model& model, const NamedTensors& inputs,
                      const CompareOptions& options) {
  return translating_errors(
      [&] { return Investigation(*model.impl(), inputs, options).conduct(); });
}

}  // namespace infer
