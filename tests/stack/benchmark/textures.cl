// Half-float textures, in images and in a buffer, and patterns made of noise.

#define TEXELS 32

constant sampler_t WRAPPING = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;

half texel(global const half *map, int2 at) {
  at &= TEXELS - 1;
  return map[at.y * TEXELS + at.x];
}

// Bilinear filtering, in half precision.
half height(global const half *map, float2 uv) {
  float2 corner;
  half2 weight = convert_half2(fract(uv * TEXELS, &corner));
  int2 at = convert_int2(corner);
  half top = mix(texel(map, at), texel(map, at + (int2)(1, 0)), weight.x);
  half bottom = mix(texel(map, at + (int2)(0, 1)), texel(map, at + 1), weight.x);
  return mix(top, bottom, weight.y);
}

float3 bumped(global const half *map, float2 uv, float3 normal, float strength) {
  const float step = 0.5f / TEXELS;
  half here = height(map, uv);
  half right = height(map, uv + (float2)(step, 0));
  half up = height(map, uv + (float2)(0, step));
  float2 slope = strength * convert_float2((half2)(here - right, here - up));
  return normalize(out_of(frame_around(normal), (float3)(slope, 1)));
}

uint hash(int3 cell) {
  uint3 bits = as_uint3(cell) * (uint3)(0x8da6b343u, 0xd8163841u, 0xcb1ab31fu);
  uint mixed = bits.x ^ bits.y ^ bits.z;
  mixed = (mixed ^ mixed >> 15) * 0x2c1b3c6du;
  return mixed ^ mixed >> 13;
}

// A point in the unit cube that belongs to the cell.
float3 scatter(int3 cell) {
  return convert_float3(as_uchar4(hash(cell)).xyz) / 255;
}

float gradient_noise(float3 p) {
  float3 corner, inside = fract(p, &corner);
  float3 fade = inside * inside * inside * (inside * (inside * 6 - 15) + 10);
  float sum = 0;
  for (int i = 0; i < 8; i++) {
    int3 offset = (int3)(i, i >> 1, i >> 2) & 1;
    float3 weight = select(1 - fade, fade, offset != 0);
    float3 gradient = 2 * scatter(convert_int3(corner) + offset) - 1;
    sum += weight.x * weight.y * weight.z * dot(gradient, inside - convert_float3(offset));
  }
  return sum;
}

float turbulence(float3 p) {
  float sum = 0;
  for (int octave = 0; octave < 3; octave++)
    sum += ldexp(fabs(gradient_noise(ldexp(p, octave))), -octave);
  return sum;
}

// The distance to the nearest of one point a cell, in a plane.
float cell_noise(float2 p) {
  float2 corner, inside = fract(p, &corner);
  float nearest = 2;
  for (int i = 0; i < 9; i++) {
    int2 offset = (int2)(i % 3, i / 3) - 1;
    float2 point = scatter((int3)(convert_int2(corner) + offset, 0)).xy;
    nearest = fmin(nearest, distance(convert_float2(offset) + point, inside));
  }
  return nearest;
}

float checker(float2 uv) {
  int2 cell = convert_int2_rtn(uv * 4);
  return (cell.x ^ cell.y) & 1;
}

float3 marble(float3 p, float noise) {
  float vein = 0.5f + 0.5f * sin(6 * p.y + 9 * noise);
  return mix((float3)(0.2f, 0.25f, 0.3f), (float3)(0.9f, 0.88f, 0.85f), sqrt(vein));
}

float3 wood(float3 p, float noise) {
  float whole, ring = fract(8 * length(p.xz) + noise, &whole);
  float grain = smoothstep(0.2f, 0.8f, ring);
  return mix((float3)(0.35f, 0.18f, 0.07f), (float3)(0.65f, 0.42f, 0.2f), grain);
}

float3 brick(float2 uv) {
  float2 cell, p = uv * (float2)(2, 5);
  p.x += 0.5f * fabs(fmod(floor(p.y), 2.0f));
  float2 inside = fract(p, &cell);
  if (any(inside < (float2)(0.05f, 0.12f)))
    return 0.7f;
  float3 tint = scatter((int3)(convert_int2(cell), 7));
  return (float3)(0.5f, 0.17f, 0.1f) * (0.7f + 0.3f * tint.x + 0.3f * cell_noise(uv * 20));
}

// Planck's law at three wavelengths, with a luminance of one.
float3 black_body(float kelvin) {
  const float3 microns = (float3)(0.61f, 0.55f, 0.465f);
  float3 radiance = 1 / (pown(microns, 5) * expm1(14388 / (microns * kelvin)));
  return radiance / luminance(radiance);
}

float3 sky_light(read_only image2d_t sky, float3 direction) {
  float3 stored = read_imagef(sky, WRAPPING, longitude_latitude(direction)).xyz;
  float haze = exp(-3 * fabs(direction.y));
  float3 gradient = mix((float3)(0.25f, 0.4f, 0.8f), (float3)(0.9f, 0.8f, 0.7f), haze);
  return stored * gradient;
}

