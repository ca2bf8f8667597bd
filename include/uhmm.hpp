// uhmm for C++17: uhmm.h, with sizes as template parameters and objects that own their buffers.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
// It uses no heap, exceptions, RTTI or C++ library. Each method does what its namesake in uhmm.h
// does, and c() gives the C struct for the calls that have no method.
//
// - Constructors are constant and cannot fail. An object works once init() or bind() succeeds.
// - The C structs point into their storage, so their owners cannot be copied or moved. Views can.
// - A model must last as long as its filters and decoders.

#ifndef UHMM_HPP
#define UHMM_HPP

#if __cplusplus < 201703L && !defined _MSVC_LANG
#error "uhmm.hpp needs C++17. Compile with -std=c++17, or use uhmm.h."
#endif

#include "uhmm.h"

namespace uhmm {

enum class [[nodiscard]] Status : uhmm_status {
    ok = UHMM_OK,
    pointer = UHMM_ERROR_POINTER,
    size = UHMM_ERROR_SIZE,
    buffer = UHMM_ERROR_BUFFER,
    uninitialized = UHMM_ERROR_UNINITIALIZED,
    probability = UHMM_ERROR_PROBABILITY,
    row_sum = UHMM_ERROR_ROW_SUM,
    symbol = UHMM_ERROR_SYMBOL,
    state = UHMM_ERROR_STATE,
    score = UHMM_ERROR_SCORE,
    impossible = UHMM_ERROR_IMPOSSIBLE,
    reading = UHMM_ERROR_READING,
    parameter = UHMM_ERROR_PARAMETER,
    setting = UHMM_ERROR_SETTING,
    empty = UHMM_ERROR_EMPTY,
    counts = UHMM_ERROR_COUNTS,
    read_only = UHMM_ERROR_READ_ONLY,
    damaged = UHMM_ERROR_DAMAGED,
    cut_off = UHMM_ERROR_CUT_OFF,
    stale = UHMM_ERROR_STALE,
    unsuitable = UHMM_ERROR_UNSUITABLE,
};

inline const char *message(Status status) { return uhmm_status_message(static_cast<uhmm_status>(status)); }

/// A borrowed sequence: a whole array, or {pointer, length}. For rows, T is an array type.
template <class T> class Span {
public:
    constexpr Span() : Span(nullptr, 0) {}
    constexpr Span(const T *first, size_t len) : data_(first), size_(len) {}
    template <size_t Len> constexpr Span(const T (&array)[Len]) : Span(array, Len) {}

    constexpr const T *data() const { return data_; }
    constexpr size_t size() const { return size_; }
    constexpr const T *begin() const { return data_; }
    constexpr const T *end() const { return data_ + size_; }
    constexpr const T &operator[](size_t index) const { return data_[index]; }

private:
    const T *data_;
    size_t size_;
};

/// Chooses the floating-point calls.
struct Float {
    using Score = float;
    using LogProb = float;
    using CModel = uhmm_model;
    using CFilter = uhmm_filter;
    using CDecoder = uhmm_decoder;
    static constexpr uint16_t tag = UHMM_MODEL_TAG;
    static constexpr size_t likelihood_bytes(size_t states) { return UHMM_LIKELIHOOD_BYTES(states); }
    static constexpr size_t filter_bytes(size_t states) { return UHMM_FILTER_BYTES(states); }
#define UHMM_CALLS_(prefix)                                                             \
    static constexpr auto log_likelihood = prefix##log_likelihood;                      \
    static constexpr auto log_likelihood_scores = prefix##log_likelihood_scores;        \
    static constexpr auto viterbi = prefix##viterbi;                                    \
    static constexpr auto viterbi_scores = prefix##viterbi_scores;                      \
    static constexpr auto filter_init = prefix##filter_init;                            \
    static constexpr auto filter_push = prefix##filter_push;                            \
    static constexpr auto filter_push_scores = prefix##filter_push_scores;              \
    static constexpr auto filter_belief = prefix##filter_belief;                        \
    static constexpr auto filter_log_likelihood = prefix##filter_log_likelihood;        \
    static constexpr auto filter_latest = prefix##filter_latest_log_likelihood;         \
    static constexpr auto filter_reset = prefix##filter_reset;                          \
    static constexpr auto decoder_init = prefix##decoder_init;                          \
    static constexpr auto decoder_push = prefix##decoder_push;                          \
    static constexpr auto decoder_push_scores = prefix##decoder_push_scores;            \
    static constexpr auto decoder_flush = prefix##decoder_flush;                        \
    static constexpr auto decoder_best = prefix##decoder_best;                          \
    static constexpr auto decoder_reset = prefix##decoder_reset;
    UHMM_CALLS_(uhmm_)
};

/// Chooses the fixed-point calls.
struct Fixed {
    using Score = int32_t;
    using LogProb = int64_t;
    using CModel = uhmm_fixed_model;
    using CFilter = uhmm_fixed_filter;
    using CDecoder = uhmm_fixed_decoder;
    static constexpr uint16_t tag = UHMM_FIXED_MODEL_TAG;
    static constexpr size_t likelihood_bytes(size_t states) { return UHMM_FIXED_LIKELIHOOD_BYTES(states); }
    static constexpr size_t filter_bytes(size_t states) { return UHMM_FIXED_FILTER_BYTES(states); }
    UHMM_CALLS_(uhmm_fixed_)
#undef UHMM_CALLS_
};

namespace detail {

struct Pinned {
    constexpr Pinned() = default;
    Pinned(const Pinned &) = delete;
    Pinned &operator=(const Pinned &) = delete;
};

// What a view shows before it is bound. The C calls refuse it as uninitialized.
template <class C> inline constexpr C unbound{};

// C++ has no arrays of length 0.
constexpr size_t width(size_t columns) { return columns > 0 ? columns : 1; }

template <class T, size_t Width> const T *flat(const T (*rows)[Width]) { return reinterpret_cast<const T *>(rows); }
template <class T, size_t Width> T *flat(T (*rows)[Width]) { return reinterpret_cast<T *>(rows); }

} // namespace detail

/// Any model, owned or viewed.
template <class Self, size_t States, size_t Symbols, class Kind> class AnyModel {
    static_assert(States >= 1 && States <= UHMM_MAX_STATES, "States is from 1 to UHMM_MAX_STATES");
    static_assert(Symbols <= UHMM_MAX_SYMBOLS, "Symbols is at most UHMM_MAX_SYMBOLS");

public:
    const typename Kind::CModel *c() const { return static_cast<const Self *>(this)->c(); }

    /// Both forms keep their work on the stack: 36 bytes a state.
    Status log_likelihood(Span<uint8_t> symbols, typename Kind::LogProb &log_prob) const
    {
        uint8_t work[Kind::likelihood_bytes(States)];
        return Status{Kind::log_likelihood(c(), symbols.data(), symbols.size(), work, sizeof work, &log_prob)};
    }
    Status log_likelihood(Span<typename Kind::Score[States]> scores, typename Kind::LogProb &log_prob) const
    {
        uint8_t work[Kind::likelihood_bytes(States)];
        return Status{Kind::log_likelihood_scores(c(), detail::flat(scores.data()), scores.size(), work,
                                                  sizeof work, &log_prob)};
    }

protected:
    // A copy of this part alone would have no model behind it.
    constexpr AnyModel() = default;
    AnyModel(const AnyModel &) = default;
    AnyModel &operator=(const AnyModel &) = default;
};

/// A model in its own storage. With 0 symbols it takes only scores and gaps.
template <size_t States, size_t Symbols = 0>
class Model : public AnyModel<Model<States, Symbols>, States, Symbols, Float>, detail::Pinned {
public:
    Status init(const float (&start)[States], const float (&transition)[States][States],
                const float (&emission)[States][detail::width(Symbols)])
    {
        static_assert(Symbols > 0, "a model of no symbols has no emission table");
        return Status{uhmm_model_init(&c_, States, Symbols, start, detail::flat(transition),
                                      detail::flat(emission), storage_, sizeof storage_)};
    }
    Status init(const float (&start)[States], const float (&transition)[States][States])
    {
        static_assert(Symbols == 0, "a model with symbols needs an emission table");
        return Status{
            uhmm_model_init(&c_, States, 0, start, detail::flat(transition), nullptr, storage_, sizeof storage_)};
    }
    Status set_end(const float (&end)[States]) { return Status{uhmm_model_set_end(&c_, end)}; }
    const uhmm_model *c() const { return &c_; }
    uhmm_model *c() { return &c_; }

private:
    uhmm_model c_{};
    uint8_t storage_[UHMM_MODEL_BYTES(States, Symbols)]{};
};

/// A fixed-point model in its own storage.
template <size_t States, size_t Symbols = 0>
class FixedModel : public AnyModel<FixedModel<States, Symbols>, States, Symbols, Fixed>, detail::Pinned {
public:
    /// Converts a model, which is not needed afterwards.
    template <class M> Status init(const AnyModel<M, States, Symbols, Float> &model)
    {
        return Status{uhmm_fixed_model_init(&c_, model.c(), storage_, sizeof storage_)};
    }
    const uhmm_fixed_model *c() const { return &c_; }

private:
    uhmm_fixed_model c_{};
    uint8_t storage_[UHMM_FIXED_MODEL_BYTES(States, Symbols)]{};
};

/// A view of a C model, such as one from `uhmm export`. That must outlast it, and keep its sizes.
template <size_t States, size_t Symbols = 0, class Kind = Float>
class ModelView : public AnyModel<ModelView<States, Symbols, Kind>, States, Symbols, Kind> {
public:
    /// A model of other sizes gets Status::size, and leaves the view as it was.
    Status bind(const typename Kind::CModel &model)
    {
        if (model.tag != Kind::tag) return Status::uninitialized;
        if (model.states != States || model.symbols != Symbols) return Status::size;
        c_ = &model;
        return Status::ok;
    }
    Status bind(const typename Kind::CModel &&) = delete;
    const typename Kind::CModel *c() const { return c_; }

private:
    const typename Kind::CModel *c_ = &detail::unbound<typename Kind::CModel>;
};

/// The most probable path for up to `Longest` observations. A longer sequence gets Status::buffer.
template <size_t States, size_t Longest, class Kind = Float> class Viterbi {
    static_assert(Longest >= 1, "Longest is at least 1");

public:
    template <class M, size_t Symbols>
    Status run(const AnyModel<M, States, Symbols, Kind> &model, Span<uint8_t> symbols)
    {
        return call(Kind::viterbi, model.c(), symbols.data(), symbols.size());
    }
    template <class M, size_t Symbols>
    Status run(const AnyModel<M, States, Symbols, Kind> &model, Span<typename Kind::Score[States]> scores)
    {
        return call(Kind::viterbi_scores, model.c(), detail::flat(scores.data()), scores.size());
    }
    /// The path of the latest run. It is empty after an error.
    Span<uint8_t> path() const { return {path_, len_}; }
    /// That of the path and the observations together, in the latest run that succeeded.
    typename Kind::LogProb log_prob() const { return log_prob_; }

private:
    template <class Call, class T> Status call(Call viterbi, const typename Kind::CModel *model, const T *in, size_t len)
    {
        len_ = 0;
        if (len > Longest) return Status::buffer;
        const Status status{viterbi(model, in, len, work_, sizeof work_, path_, &log_prob_)};
        if (status == Status::ok) len_ = len;
        return status;
    }

    typename Kind::LogProb log_prob_ = 0;
    size_t len_ = 0;
    uint8_t path_[Longest]{};
    uint8_t work_[UHMM_VITERBI_BYTES(States, Longest)]{};
};

/// Each state's probability at each of up to `Longest` steps. A longer sequence gets Status::buffer.
template <size_t States, size_t Longest> class Posteriors {
    static_assert(Longest >= 1, "Longest is at least 1");

public:
    template <class M, size_t Symbols>
    Status run(const AnyModel<M, States, Symbols, Float> &model, Span<uint8_t> symbols)
    {
        return call(uhmm_posteriors, model.c(), symbols.data(), symbols.size());
    }
    template <class M, size_t Symbols>
    Status run(const AnyModel<M, States, Symbols, Float> &model, Span<float[States]> scores)
    {
        return call(uhmm_posteriors_scores, model.c(), detail::flat(scores.data()), scores.size());
    }
    /// A row for each step of the latest run. There are none after an error.
    Span<float[States]> rows() const { return {rows_, len_}; }
    /// That of the observations, in the latest run that succeeded.
    float log_likelihood() const { return log_prob_; }

private:
    template <class Call, class T> Status call(Call posteriors, const uhmm_model *model, const T *in, size_t len)
    {
        len_ = 0;
        if (len > Longest) return Status::buffer;
        const Status status{posteriors(model, in, len, work_, sizeof work_, detail::flat(rows_), &log_prob_)};
        if (status == Status::ok) len_ = len;
        return status;
    }

    float log_prob_ = 0;
    size_t len_ = 0;
    float rows_[Longest][States]{};
    uint8_t work_[UHMM_POSTERIORS_BYTES(States, Longest)]{};
};

/// What is believed about the state now, from all the observations so far.
template <size_t States, class Kind = Float> class Filter : detail::Pinned {
public:
    using Score = typename Kind::Score;
    using LogProb = typename Kind::LogProb;

    template <class M, size_t Symbols> Status init(const AnyModel<M, States, Symbols, Kind> &model)
    {
        return Status{Kind::filter_init(&c_, model.c(), storage_, sizeof storage_)};
    }
    template <class M, size_t Symbols> Status init(const AnyModel<M, States, Symbols, Kind> &&) = delete;
    Status push(uint8_t symbol) { return Status{Kind::filter_push(&c_, symbol)}; }
    Status push(const Score (&scores)[States]) { return Status{Kind::filter_push_scores(&c_, scores)}; }
    Status belief(Score (&out)[States]) const { return Status{Kind::filter_belief(&c_, out)}; }
    Status log_likelihood(LogProb &out) const { return Status{Kind::filter_log_likelihood(&c_, &out)}; }
    Status latest_log_likelihood(LogProb &out) const { return Status{Kind::filter_latest(&c_, &out)}; }
    Status reset() { return Status{Kind::filter_reset(&c_)}; }
    const typename Kind::CFilter *c() const { return &c_; }

private:
    typename Kind::CFilter c_{};
    uint8_t storage_[Kind::filter_bytes(States)]{};
};

/// Viterbi decoding of endless input. Each observation gets its state at most `Lag` later.
template <size_t States, size_t Lag, class Kind = Float> class Decoder : detail::Pinned {
    static_assert(Lag >= 1 && Lag <= UHMM_MAX_LAG, "Lag is from 1 to UHMM_MAX_LAG");

public:
    template <class M, size_t Symbols> Status init(const AnyModel<M, States, Symbols, Kind> &model)
    {
        decided_ = {};
        return Status{Kind::decoder_init(&c_, model.c(), Lag, storage_, sizeof storage_)};
    }
    template <class M, size_t Symbols> Status init(const AnyModel<M, States, Symbols, Kind> &&) = delete;
    Status push(uint8_t symbol) { return Status{Kind::decoder_push(&c_, symbol, out_, sizeof out_, &decided_)}; }
    Status push(const typename Kind::Score (&scores)[States])
    {
        return Status{Kind::decoder_push_scores(&c_, scores, out_, sizeof out_, &decided_)};
    }
    Status flush() { return Status{Kind::decoder_flush(&c_, out_, sizeof out_, &decided_)}; }
    Status best(uint8_t &state, typename Kind::LogProb &log_prob) const
    {
        return Status{Kind::decoder_best(&c_, &state, &log_prob)};
    }
    Status reset()
    {
        decided_ = {};
        return Status{Kind::decoder_reset(&c_)};
    }

    /// The states that the latest push or flush settled, oldest first. The next overwrites them.
    Span<uint8_t> decided() const { return {out_, decided_.count}; }
    /// How many of them, at the start, were forced.
    size_t forced() const { return decided_.forced; }
    /// Whether there is a break before the first of them.
    bool broke() const { return decided_.broke != 0; }
    const typename Kind::CDecoder *c() const { return &c_; }

private:
    typename Kind::CDecoder c_{};
    uhmm_decided decided_{};
    uint8_t out_[UHMM_DECODER_CAPACITY(Lag)]{};
    uint8_t storage_[UHMM_DECODER_BYTES(States, Lag)]{};
};

/// One Gaussian a state, in its own storage.
template <size_t States, size_t Features> class Gaussians : detail::Pinned {
    static_assert(States >= 1 && States <= UHMM_MAX_STATES, "States is from 1 to UHMM_MAX_STATES");
    static_assert(Features >= 1 && Features <= UHMM_MAX_FEATURES, "Features is from 1 to UHMM_MAX_FEATURES");

public:
    Status init(const float (&means)[States][Features], const float (&variances)[States][Features])
    {
        return Status{uhmm_gaussians_init(&c_, States, Features, detail::flat(means), detail::flat(variances),
                                          storage_, sizeof storage_)};
    }
    Status scores(const float (&reading)[Features], float (&out)[States]) const
    {
        return Status{uhmm_gaussians_scores(&c_, reading, out)};
    }
    Status set_ranges(const float (&ranges)[Features][2])
    {
        return Status{uhmm_gaussians_set_ranges(&c_, detail::flat(ranges))};
    }
    Status ignored(const float (&reading)[Features], size_t &count) const
    {
        return Status{uhmm_gaussians_ignored(&c_, reading, &count)};
    }
    const uhmm_gaussians *c() const { return &c_; }
    uhmm_gaussians *c() { return &c_; }

private:
    uhmm_gaussians c_{};
    uint8_t storage_[UHMM_GAUSSIANS_BYTES(States, Features)]{};
};

/// Like ModelView, for Gaussians.
template <size_t States, size_t Features> class GaussiansView {
public:
    Status bind(const uhmm_gaussians &gaussians)
    {
        if (gaussians.tag != UHMM_GAUSSIANS_TAG) return Status::uninitialized;
        if (gaussians.states != States || gaussians.features != Features) return Status::size;
        c_ = &gaussians;
        return Status::ok;
    }
    Status bind(const uhmm_gaussians &&) = delete;
    Status scores(const float (&reading)[Features], float (&out)[States]) const
    {
        return Status{uhmm_gaussians_scores(c_, reading, out)};
    }
    Status ignored(const float (&reading)[Features], size_t &count) const
    {
        return Status{uhmm_gaussians_ignored(c_, reading, &count)};
    }
    const uhmm_gaussians *c() const { return c_; }

private:
    const uhmm_gaussians *c_ = &detail::unbound<uhmm_gaussians>;
};

/// Turns a reading into a symbol. It borrows its tables, which can then stay in flash.
template <size_t Symbols, size_t Features> class Codebook {
public:
    Status init(const float (&centres)[Symbols][Features], const float (&weights)[Features])
    {
        return Status{uhmm_codebook_init(&c_, Symbols, Features, detail::flat(centres), weights)};
    }
    Status init(const float (&&)[Symbols][Features], const float (&)[Features]) = delete;
    Status init(const float (&)[Symbols][Features], const float (&&)[Features]) = delete;
    /// Borrows the tables of a C codebook. One of other sizes gets Status::size.
    Status bind(const uhmm_codebook &codebook)
    {
        if (codebook.tag != UHMM_CODEBOOK_TAG) return Status::uninitialized;
        if (codebook.symbols != Symbols || codebook.features != Features) return Status::size;
        c_ = codebook;
        return Status::ok;
    }
    Status symbol(const float (&reading)[Features], uint8_t &out) const
    {
        return Status{uhmm_codebook_symbol(&c_, reading, &out)};
    }
    Status ignored(const float (&reading)[Features], size_t &count) const
    {
        return Status{uhmm_codebook_ignored(&c_, reading, &count)};
    }
    const uhmm_codebook *c() const { return &c_; }

private:
    uhmm_codebook c_{};
};

/// Turns a classifier's outputs into scores. It borrows its priors.
template <size_t States> class Classifier {
public:
    Status init(const float (&priors)[States]) { return Status{uhmm_classifier_init(&c_, States, priors)}; }
    Status init(const float (&&)[States]) = delete;
    /// Borrows the priors of a C classifier, and copies its floor. One of another size gets Status::size.
    Status bind(const uhmm_classifier &classifier)
    {
        if (classifier.tag != UHMM_CLASSIFIER_TAG) return Status::uninitialized;
        if (classifier.states != States) return Status::size;
        c_ = classifier;
        return Status::ok;
    }
    Status set_floor(float share) { return Status{uhmm_classifier_set_floor(&c_, share)}; }
    Status scores(const float (&probabilities)[States], float (&out)[States]) const
    {
        return Status{uhmm_classifier_scores(&c_, probabilities, out)};
    }
    Status scores(const int8_t (&outputs)[States], float scale, int32_t zero_point, float (&out)[States]) const
    {
        return Status{uhmm_classifier_scores_int8(&c_, outputs, scale, zero_point, out)};
    }
    const uhmm_classifier *c() const { return &c_; }

private:
    uhmm_classifier c_{};
};

/// A view of an array of C models, such as an exported bank. `States` is the most that any has.
template <size_t Classes, size_t States, size_t Symbols> class BankView {
public:
    /// A model of more states, or of other symbols, gets Status::size, and leaves the view as it was.
    Status bind(const uhmm_model (&models)[Classes])
    {
        for (const uhmm_model &model : models) {
            if (model.tag != UHMM_MODEL_TAG) return Status::uninitialized;
            if (model.states > States || model.symbols != Symbols) return Status::size;
        }
        c_ = models;
        return Status::ok;
    }
    Status bind(const uhmm_model (&&)[Classes]) = delete;
    /// It keeps its work on the stack: 16 bytes a state.
    Status pick(Span<uint8_t> symbols, uhmm_pick &out) const
    {
        if (!c_) return Status::uninitialized;
        uint8_t work[UHMM_LIKELIHOOD_BYTES(States)];
        return Status{uhmm_pick_model(c_, Classes, symbols.data(), symbols.size(), work, sizeof work, &out)};
    }
    /// The first model, or null before bind().
    const uhmm_model *c() const { return c_; }

private:
    const uhmm_model *c_ = nullptr;
};

/// The best of log-likelihoods from anywhere, such as a filter for each class.
inline Status pick_best(Span<float> log_likelihoods, uhmm_pick &out)
{
    return Status{uhmm_pick_best(log_likelihoods.data(), log_likelihoods.size(), &out)};
}

/// What training has seen: of a model's symbols, or of Gaussians' features.
template <size_t States, size_t Symbols, size_t Features = 0> class Counts : detail::Pinned {
    static_assert(Symbols == 0 || Features == 0, "counts are for symbols or for features, not both");

public:
    /// Room for add_expected to take up to `Longest` symbols.
    template <size_t Longest> struct Work {
        uint8_t bytes[UHMM_EXPECT_BYTES(States, Symbols, Features, Longest)];
    };

    Status init() { return Status{uhmm_counts_init(&c_, States, Symbols, Features, storage_, sizeof storage_)}; }
    Status step(uint8_t state, uint8_t symbol) { return Status{uhmm_counts_step(&c_, state, symbol)}; }
    Status step(uint8_t state, const float (&reading)[detail::width(Features)])
    {
        static_assert(Features > 0, "these counts have no features");
        return Status{uhmm_counts_step_reading(&c_, state, reading)};
    }
    Status end_sequence() { return Status{uhmm_counts_end_sequence(&c_)}; }
    /// Sequences of different lengths get Status::size.
    Status add_labelled(Span<uint8_t> symbols, Span<uint8_t> path)
    {
        if (symbols.size() != path.size()) return Status::size;
        return Status{uhmm_counts_add_labelled(&c_, symbols.data(), path.data(), path.size())};
    }
    template <class M, size_t Longest>
    Status add_expected(const AnyModel<M, States, Symbols, Float> &model, Span<uint8_t> symbols,
                        Work<Longest> &work, float &log_prob)
    {
        return Status{uhmm_counts_add_expected(&c_, model.c(), symbols.data(), symbols.size(), work.bytes,
                                               sizeof work.bytes, &log_prob)};
    }
    Status decay(float factor) { return Status{uhmm_counts_decay(&c_, factor)}; }
    Status reset() { return Status{uhmm_counts_reset(&c_)}; }

    /// `notes` is null, or the address of an array with a byte a state.
    Status commit(Model<States, Symbols> &model, const uhmm_training &training = uhmm_training_defaults(),
                  uint8_t (*notes)[States] = nullptr) const
    {
        static_assert(Features == 0, "counts of features need Gaussians to commit to");
        return Status{uhmm_counts_commit(&c_, &training, model.c(), nullptr, detail::flat(notes))};
    }
    Status commit(Model<States> &model, Gaussians<States, detail::width(Features)> &gaussians,
                  const uhmm_training &training = uhmm_training_defaults(), uint8_t (*notes)[States] = nullptr) const
    {
        static_assert(Features > 0, "these counts have no features");
        return Status{uhmm_counts_commit(&c_, &training, model.c(), gaussians.c(), detail::flat(notes))};
    }
    const uhmm_counts *c() const { return &c_; }
    uhmm_counts *c() { return &c_; }

private:
    uhmm_counts c_{};
    uint8_t storage_[UHMM_COUNTS_BYTES(States, Symbols, Features)]{};
};

/// Baum-Welch on sequences of up to `Longest` observations. A longer one gets Status::buffer.
///
/// The sequences lie end to end. `lengths` has an entry for each, or is empty if there is only one.
/// Lengths that do not add up to the observations get Status::size.
template <size_t States, size_t Symbols, size_t Features, size_t Longest> class Fit {
    static_assert(Symbols == 0 || Features == 0, "a fit is for symbols or for features, not both");

public:
    Status run(Model<States, Symbols> &model, Span<uint8_t> symbols, Span<size_t> lengths = {},
               const uhmm_training &training = uhmm_training_defaults())
    {
        return call(uhmm_fit, symbols.size(), lengths, model.c(), &training, symbols.data());
    }
    Status run(Model<States, Symbols> &model, Span<float[States]> scores, Span<size_t> lengths = {},
               const uhmm_training &training = uhmm_training_defaults())
    {
        return call(uhmm_fit_scores, scores.size(), lengths, model.c(), &training, detail::flat(scores.data()));
    }
    /// `gaps` is empty, or has a byte a reading that is nonzero where the reading is missing.
    Status run(Model<States> &model, Gaussians<States, detail::width(Features)> &gaussians,
               Span<float[detail::width(Features)]> readings, Span<size_t> lengths = {},
               const uhmm_training &training = uhmm_training_defaults(), Span<uint8_t> gaps = {})
    {
        static_assert(Features > 0, "this fit has no features");
        if (gaps.size() != 0 && gaps.size() != readings.size()) return Status::size;
        return call(uhmm_fit_readings, readings.size(), lengths, model.c(), gaussians.c(), &training,
                    detail::flat(readings.data()), gaps.size() != 0 ? gaps.data() : nullptr);
    }
    /// How the latest run ended, if it succeeded.
    const uhmm_fit_result &result() const { return result_; }
    /// Its last commit's notes, a byte a state.
    Span<uint8_t> notes() const { return notes_; }

private:
    template <class Call, class... Inputs> Status call(Call fit, size_t len, Span<size_t> lengths, Inputs... inputs)
    {
        if (lengths.size() == 0) lengths = {&len, 1};
        if (!lengths.data()) return Status::pointer;
        size_t left = len;
        for (size_t length : lengths) {
            if (length > left) return Status::size;
            left -= length;
        }
        if (left != 0) return Status::size;
        return Status{fit(inputs..., lengths.data(), lengths.size(), work_, sizeof work_, notes_, &result_)};
    }

    uhmm_fit_result result_{};
    uint8_t notes_[States]{};
    uint8_t work_[UHMM_FIT_BYTES(States, Symbols, Features, Longest)]{};
};

} // namespace uhmm

#endif // UHMM_HPP
