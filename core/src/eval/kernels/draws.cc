#include <cmath>
#include <limits>

#include "eval/distributions.h"
#include "eval/evaluator.h"
#include "eval/kernels.h"
#include "orrery/internal/text.h"

namespace orrery::internal::kernels {
namespace {

// The values that an argument may have.
struct Domain {
  double low;
  double high;
  const char* words;
};

constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kSmallest = std::numeric_limits<double>::denorm_min();
constexpr Domain kFinite = {-kLargest, kLargest, "finite"};
constexpr Domain kNotNegative = {0, kLargest, "finite and not negative"};
constexpr Domain kPositive = {kSmallest, kLargest, "finite and above 0"};
constexpr Domain kChance = {0, 1, "from 0 to 1"};
constexpr Domain kSomeChance = {kSmallest, 1, "above 0 and at most 1"};
constexpr Domain kMeanOfCount = {0, Sampler::kGreatestMean, "from 0 to 1e18"};

// The arguments of one active row of a call.
class DrawnRow {
 public:
  DrawnRow(const Call& call, const char* function, std::size_t row)
      : call_(call), function_(function), row_(row) {}

  double Checked(double value, const char* name, Domain domain) const {
    if (!(value >= domain.low && value <= domain.high)) {
      call_.Reject(row_, Reason::kInvalidValue, "the ", name, " of ", function_, "() must be ",
                   domain.words, ", not ", FormatFloat(value));
    }
    return value;
  }
  double Float(std::size_t argument, const char* name, Domain domain) const {
    return Checked(call_.In<double>(argument)[row_], name, domain);
  }
  std::int64_t Count(std::size_t argument, const char* name) const {
    const std::int64_t count = call_.In<std::int64_t>(argument)[row_];
    Checked(static_cast<double>(count), name, {0, kLargest, "0 or more"});
    return count;
  }

 private:
  const Call& call_;
  const char* function_;
  std::size_t row_;
};

template <class F>
void EachDraw(Call& call, const char* function, F draw) {
  using T = std::invoke_result_t<F, Sampler, DrawnRow>;
  Spend(64 * call.count());
  T* out = call.Out<T>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    out[i] = call.Counts(i)
                 ? draw(Sampler(call.In<std::uint64_t>(0)[i]), DrawnRow(call, function, i))
                 : T();
  }
}

}  // namespace

void Poisson(Call& call) {
  EachDraw(call, "poisson", [](Sampler sampler, DrawnRow row) {
    return sampler.Poisson(row.Float(1, "mean", kMeanOfCount));
  });
}

void Binomial(Call& call) {
  EachDraw(call, "binomial", [](Sampler sampler, DrawnRow row) {
    const std::int64_t n = row.Count(1, "n");
    return sampler.Binomial(n, row.Float(2, "p", kChance));
  });
}

// A Poisson count whose mean is a gamma draw.
void NegativeBinomial(Call& call) {
  EachDraw(call, "negative_binomial", [](Sampler sampler, DrawnRow row) {
    const double r = row.Float(1, "r", kPositive);
    const double p = row.Float(2, "p", kSomeChance);
    const double mean = sampler.Gamma(r, (1 - p) / p);
    return sampler.Poisson(row.Checked(mean, "result", kMeanOfCount));
  });
}

void Exponential(Call& call) {
  EachDraw(call, "exponential", [](Sampler sampler, DrawnRow row) {
    return sampler.Exponential(row.Float(1, "mean", kNotNegative));
  });
}

void Gamma(Call& call) {
  EachDraw(call, "gamma", [](Sampler sampler, DrawnRow row) {
    const double shape = row.Float(1, "shape", kNotNegative);
    return sampler.Gamma(shape, row.Float(2, "scale", kNotNegative));
  });
}

void Beta(Call& call) {
  EachDraw(call, "beta", [](Sampler sampler, DrawnRow row) {
    const double a = row.Float(1, "a", kPositive);
    return sampler.Beta(a, row.Float(2, "b", kPositive));
  });
}

void Lognormal(Call& call) {
  EachDraw(call, "lognormal", [](Sampler sampler, DrawnRow row) {
    const double mu = row.Float(1, "mu", kFinite);
    return sampler.Lognormal(mu, row.Float(2, "sigma", kNotNegative));
  });
}

}  // namespace orrery::internal::kernels
