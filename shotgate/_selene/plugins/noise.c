/* A Selene error model with all of Shotgate's kinds of noise. _quantum/channels.py has the same as channels.
 *
 * Leakage is as in Selene's simple model: it may come with any gate, spreads through two-qubit gates, ends at a reset,
 * and shows only in the qubit's own measurement.
 * Its one argument is the numbers of `Rates`, with commas between. */
#include <math.h>

#include "log.h"
#include "selene/error_model.h"

typedef struct {
  double rxy, rz, two_qubit, small_angle, misread[2], init, memory, crosstalk, leak, leak_bias;
  /* By the Pauli's number, from 1: two bits for each qubit, the first qubit's lowest, with 1 for X and 2 for Z. */
  double pairs[15];
} Rates;

typedef struct {
  /* The layer of its last two-qubit gate since its reset, or 0. */
  uint64_t layer;
  /* From its reset until its measurement. One that was discarded stays so, which nothing can see. */
  bool live, leaked;
} Qubit;

typedef struct {
  Rates rates;
  Qubit *qubits;
  uint64_t count, random;
  bool failed;
  SimulatorHandle simulator;
  ErrorModelSetResultHandle results;
} Noise;

#define SIMULATE(self, function, ...) self->simulator.interface.function(self->simulator.instance, __VA_ARGS__)

static uint64_t word(Noise *self) { return mix(self->random += 0x9E3779B97F4A7C15u); }
static double uniform(Noise *self) { return (double)(word(self) >> 11) * 0x1p-53; }
static bool happens(Noise *self, double rate) { return rate > 0 && uniform(self) < rate; }

static void pauli(Noise *self, uint64_t q, uint64_t bits) {
  if (bits & 1) self->failed |= SIMULATE(self, rxy_fn, q, M_PI, 0) != 0;
  if (bits & 2) self->failed |= SIMULATE(self, rz_fn, q, M_PI) != 0;
}

static void depolarize(Noise *self, uint64_t q, double rate) {
  if (happens(self, rate)) pauli(self, q, 1 + word(self) % 3);
}

static void use(Noise *self, uint64_t q) {
  self->qubits[q].live = true;
  self->qubits[q].leaked |= happens(self, self->rates.leak);
}

static void rxy(void *instance, uint64_t q, double theta, double phi) {
  Noise *self = instance;
  use(self, q);
  depolarize(self, q, self->rates.rxy);
  self->failed |= SIMULATE(self, rxy_fn, q, theta, phi) != 0;
}

static void rz(void *instance, uint64_t q, double theta) {
  Noise *self = instance;
  use(self, q);
  depolarize(self, q, self->rates.rz);
  self->failed |= SIMULATE(self, rz_fn, q, theta) != 0;
}

static void wait_for(Noise *self, uint64_t q, uint64_t layer) {
  uint64_t last = self->qubits[q].layer ? self->qubits[q].layer : layer - 1;
  for (; last < layer && self->rates.memory > 0; last++)
    if (happens(self, self->rates.memory)) pauli(self, q, 2);
  self->qubits[q].layer = layer;
}

/* Gives the share of the full rates that the gate has. */
static double before_pair(Noise *self, uint64_t a, uint64_t b, double theta) {
  Qubit *first = &self->qubits[a], *second = &self->qubits[b];
  uint64_t layer = 1 + (first->layer > second->layer ? first->layer : second->layer);
  wait_for(self, a, layer);
  wait_for(self, b, layer);
  use(self, a);
  use(self, b);
  first->leaked = second->leaked = first->leaked || second->leaked;
  double small = self->rates.small_angle, strength = small + (1 - small) * fabs(remainder(theta, M_PI)) / M_PI_2;
  if (happens(self, strength * self->rates.two_qubit)) {
    uint64_t number = 1 + word(self) % 15;
    pauli(self, a, number & 3);
    pauli(self, b, number >> 2);
  }
  return strength;
}

static void after_pair(Noise *self, uint64_t a, uint64_t b, double strength) {
  double left = uniform(self);
  for (uint64_t number = 1; number < 16; number++) {
    if ((left -= strength * self->rates.pairs[number - 1]) >= 0) continue;
    pauli(self, a, number & 3);
    pauli(self, b, number >> 2);
    return;
  }
}

static void rzz(void *instance, uint64_t a, uint64_t b, double theta) {
  Noise *self = instance;
  double strength = before_pair(self, a, b, theta);
  self->failed |= SIMULATE(self, rzz_fn, a, b, theta) != 0;
  after_pair(self, a, b, strength);
}

static void rpp(void *instance, uint64_t a, uint64_t b, double theta, double phi) {
  Noise *self = instance;
  double strength = before_pair(self, a, b, theta);
  self->failed |= SIMULATE(self, rpp_fn, a, b, theta, phi) != 0;
  after_pair(self, a, b, strength);
}

/* 2 for a qubit that has leaked. */
static uint64_t observe(Noise *self, uint64_t q) {
  for (uint64_t other = 0; other < self->count && self->rates.crosstalk > 0; other++)
    if (other != q && self->qubits[other].live) depolarize(self, other, self->rates.crosstalk);
  self->qubits[q].live = false;
  if (self->qubits[q].leaked) return 2;
  int result = SIMULATE(self, measure_fn, q);
  self->failed |= result < 0;
  return (result > 0) ^ happens(self, self->rates.misread[result > 0]);
}

static void measure(void *instance, uint64_t q, uint64_t id) {
  Noise *self = instance;
  uint64_t result = observe(self, q);
  bool bit = result == 2 ? happens(self, self->rates.leak_bias) : result;
  self->results.interface.set_bool_result_fn(self->results.instance, id, bit);
}

static void measure_leaked(void *instance, uint64_t q, uint64_t id) {
  Noise *self = instance;
  self->results.interface.set_u64_result_fn(self->results.instance, id, observe(self, q));
}

static void reset(void *instance, uint64_t q) {
  Noise *self = instance;
  self->qubits[q] = (Qubit){.live = true};
  self->failed |= SIMULATE(self, reset_fn, q) != 0;
  if (happens(self, self->rates.init)) pauli(self, q, 1);
}

static void custom(void *self, size_t tag, const void *data, size_t size) {}
static void batch_time(void *self, uint64_t start, uint64_t length) {}

static SeleneErrno handle_operations(void *instance, RuntimeExtractOperationHandle batch, SimulatorHandle simulator,
                                     ErrorModelSetResultHandle results) {
  Noise *self = instance;
  self->simulator = simulator;
  self->results = results;
  RuntimeGetOperationHandle ours = {self, {measure, measure_leaked, reset, custom, batch_time, rzz, rxy, rz, rpp}};
  batch.interface.extract_fn(batch.instance, ours);
  return self->failed ? -1 : 0;
}

static SeleneErrno init(void **handle, uint64_t qubits, uint32_t argc, const char *const *argv) {
  Noise *self = *handle = calloc(1, sizeof(Noise));
  if (!self || !(self->qubits = calloc(self->count = qubits, sizeof(Qubit)))) return -1;
  double numbers[sizeof(Rates) / sizeof(double)];
  char *text = (char *)argv[argc - 1];
  for (size_t index = 0; index < sizeof numbers / sizeof(double); index++) {
    if (!*text) return -1;
    numbers[index] = strtod(text + (index > 0), &text);
  }
  memcpy(&self->rates, numbers, sizeof numbers);
  return *text ? -1 : 0;
}

static SeleneErrno shot_start(void *instance, uint64_t shot, uint64_t seed) {
  Noise *self = instance;
  self->random = mix(seed);
  memset(self->qubits, 0, self->count * sizeof(Qubit));
  return 0;
}

static SeleneErrno shot_end(void *instance) { return 0; }

const SeleneErrorModelPluginDescriptorV1 selene_error_model_plugin_descriptor_v1 = {
    sizeof(SeleneErrorModelPluginDescriptorV1), SELENE_ERROR_MODEL_CURRENT_API_VERSION, init, NULL, shot_start,
    shot_end, handle_operations, NULL};
