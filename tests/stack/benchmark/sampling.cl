// Random numbers, frames, and points on simple domains.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define PI M_PI_F
#define EPSILON 1e-3f
#define FAR 1e4f

typedef struct {
  ulong state;
} Random;

// O'Neill's permuted congruential generator.
uint next_bits(Random *random) {
  ulong old = random->state;
  random->state = old * 6364136223846793005ul + 1442695040888963407ul;
  uint shifted = (uint)(((old >> 18) ^ old) >> 27);
  return rotate(shifted, 32u - (uint)(old >> 59));
}

Random seeded(uint pixel) {
  Random random = {0x853c49e6748fea9bul + pixel * 0x9e3779b97f4a7c15ul};
  next_bits(&random);
  return random;
}

float next_float(Random *random) {
  return (next_bits(random) >> 8) * 0x1p-24f;
}

float2 next_pair(Random *random) {
  float first = next_float(random);
  return (float2)(first, next_float(random));
}

uint next_below(Random *random, uint bound) {
  return mul_hi(next_bits(random), bound);
}

float radical_inverse(uint index, uint base) {
  float digit = 1.0f / base, sum = 0;
  for (; index; index /= base, digit /= base)
    sum += digit * (index % base);
  return sum;
}

// A Halton point, shifted so that each pixel has a sequence of its own.
float2 halton(uint index, float2 shift) {
  float2 whole, point = (float2)(radical_inverse(index + 1, 2), radical_inverse(index + 1, 3));
  return fract(point + shift, &whole);
}

float square(float x) {
  return x * x;
}

float safe_sqrt(float x) {
  return sqrt(fmax(x, 0.0f));
}

float largest(float3 v) {
  return fmax(v.x, fmax(v.y, v.z));
}

float smallest(float3 v) {
  return fmin(v.x, fmin(v.y, v.z));
}

float luminance(float3 colour) {
  return dot(colour, (float3)(0.2126f, 0.7152f, 0.0722f));
}

typedef struct {
  float3 x, y, z;
} Frame;

Frame frame_around(float3 z) {
  float3 other = fabs(z.x) > 0.7f ? (float3)(0, 1, 0) : (float3)(1, 0, 0);
  float3 x = normalize(cross(other, z));
  return (Frame){x, cross(z, x), z};
}

float3 into(Frame frame, float3 v) {
  return (float3)(dot(v, frame.x), dot(v, frame.y), dot(v, frame.z));
}

float3 out_of(Frame frame, float3 v) {
  return v.x * frame.x + v.y * frame.y + v.z * frame.z;
}

float2 on_circle(float turns) {
  float cosine, sine = sincos(2 * PI * turns, &cosine);
  return (float2)(cosine, sine);
}

float2 in_disc(float2 u) {
  return sqrt(u.x) * on_circle(u.y);
}

float3 at_height(float z, float turns) {
  return (float3)(safe_sqrt(1 - z * z) * on_circle(turns), z);
}

float3 cosine_weighted(float2 u) {
  return at_height(safe_sqrt(1 - u.x), u.y);
}

float3 in_cone(float2 u, float cosine) {
  return at_height(mix(cosine, 1.0f, u.x), u.y);
}

float cone_density(float cosine) {
  return 1 / (2 * PI * fmax(1 - cosine, 1e-6f));
}

// An offset under a tent filter of radius one.
float tent(float u) {
  return u < 0.5f ? sqrt(2 * u) - 1 : 1 - sqrt(2 - 2 * u);
}

float power_heuristic(float own, float other) {
  return square(own) / fmax(square(own) + square(other), 1e-20f);
}

// The Henyey-Greenstein phase function, and a direction drawn from it.
float phase(float cosine, float g) {
  return (1 - g * g) / (4 * PI * pow(1 + g * g - 2 * g * cosine, 1.5f));
}

float3 phase_direction(float2 u, float g) {
  float term = (1 - g * g) / (1 - g + 2 * g * u.x);
  return at_height((1 + g * g - term * term) / (2 * g), u.y);
}

float2 longitude_latitude(float3 direction) {
  float longitude = atan2(direction.z, direction.x) / (2 * PI) + 0.5f;
  return (float2)(longitude, acos(clamp(direction.y, -1.0f, 1.0f)) / PI);
}

