// How surfaces scatter light. Directions point away from the surface, whose normal is z.

enum { ROUGH_DIFFUSE, METAL, DIELECTRIC, COATED, NACRE, CLOTH };

typedef struct {
  int model;
  half3 colour;
  half roughness;
  float3 normal;
} Surface;

#define GLASS_INDEX 1.5f

Surface surface_at(Hit hit, float3 point, read_only image2d_t albedo, global const half *bumps) {
  int material = SCENE[hit.shape].material;
  float noise = material == MARBLE || material == WOOD ? turbulence(2 * point) : 0;
  float3 painted = read_imagef(albedo, WRAPPING, hit.uv).xyz, colour = painted;
  Surface surface = {.model = COATED, .roughness = 0.2h, .normal = hit.normal};
  float relief = 0;
  switch (material) {
  case FLOOR:
    colour *= 0.5f + 0.5f * checker(hit.uv);
    relief = 0.2f;
    break;
  case MARBLE:
    colour = marble(point, noise);
    surface.roughness = 0.1h;
    break;
  case WOOD:
    colour = wood(point, noise);
    surface.roughness += 0.2h * (half)painted.x;
    break;
  case BRICK:
    colour = brick(hit.uv);
    surface.model = ROUGH_DIFFUSE;
    surface.roughness = 0.6h;
    relief = 0.8f;
    break;
  case GOLD:
    colour = 1;
    surface.model = METAL;
    surface.roughness = 0.1h + 0.2h * height(bumps, hit.uv);
    break;
  case GLASS:
    colour = 1;
    surface.model = DIELECTRIC;
    break;
  case PEARL:
    colour = (float3)(0.8f, 0.78f, 0.72f);
    surface.model = NACRE;
    surface.roughness = 0.15h;
    break;
  case VELVET:
    colour *= (float3)(0.7f, 0.1f, 0.3f);
    surface.model = CLOTH;
    surface.roughness = 0.5h;
    break;
  }
  if (relief > 0)
    surface.normal = bumped(bumps, hit.uv, hit.normal, relief);
  surface.colour = convert_half3(colour);
  return surface;
}

float3 emitted(int material) {
  return material == WARM_LAMP ? 25 * black_body(3200) : 40 * black_body(8000);
}

// `eta` is the far side's index of refraction over the near side's.
float dielectric_fresnel(float cosine, float eta) {
  float sine2 = (1 - square(cosine)) / square(eta);
  if (sine2 >= 1)
    return 1;
  float inner = sqrt(1 - sine2);
  float parallel = (eta * cosine - inner) / (eta * cosine + inner);
  float perpendicular = (cosine - eta * inner) / (cosine + eta * inner);
  return (square(parallel) + square(perpendicular)) / 2;
}

float3 gold_fresnel(float cosine) {
  const float3 eta = (float3)(0.18f, 0.42f, 1.37f), k = (float3)(3.42f, 2.35f, 1.77f);
  float3 sum = eta * eta + k * k, mixed = 2 * eta * cosine;
  float cosine2 = square(cosine);
  float3 parallel = (sum * cosine2 - mixed + 1) / (sum * cosine2 + mixed + 1);
  float3 perpendicular = (sum - mixed + cosine2) / (sum + mixed + cosine2);
  return (parallel + perpendicular) / 2;
}

// What a thin film reflects at three wavelengths, by Airy's sum of its inner reflections.
float3 film_fresnel(float cosine, float nanometres) {
  const float3 wavelengths = (float3)(610, 550, 465);
  const float index = 1.6f;
  float once = dielectric_fresnel(cosine, index);
  float inner = safe_sqrt(1 - (1 - square(cosine)) / square(index));
  float3 shift = cospi(4 * index * nanometres * inner / wavelengths);
  return 2 * once * (1 - shift) / (1 + square(once) - 2 * once * shift);
}

float3 mirrored(float3 v, float3 normal) {
  return 2 * dot(v, normal) * normal - v;
}

// The Trowbridge-Reitz distribution of facets, and Smith's masking for it.
float facets(float3 normal, float alpha) {
  return square(alpha) / (PI * square(square(normal.z) * (square(alpha) - 1) + 1));
}

float masking(float3 v, float alpha) {
  return 2 * v.z / (v.z + sqrt(mix(square(v.z), 1.0f, square(alpha))));
}

float3 facet_normal(float2 u, float alpha) {
  float angle = atan(alpha * sqrt(u.x / (1 - u.x)));
  return at_height(cos(angle), u.y);
}

float glossy(float3 out, float3 in, float alpha) {
  float shadowing = masking(out, alpha) * masking(in, alpha);
  return facets(normalize(out + in), alpha) * shadowing / (4 * out.z * in.z);
}

float glossy_density(float3 out, float3 in, float alpha) {
  float3 between = normalize(out + in);
  return facets(between, alpha) * between.z / (4 * dot(out, between));
}

// Oren and Nayar's rough diffuse surface.
float rough_diffuse(float3 out, float3 in, float sigma) {
  float sigma2 = square(sigma);
  float a = 1 - sigma2 / (2 * sigma2 + 0.66f), b = 0.45f * sigma2 / (sigma2 + 0.09f);
  float2 angles = acos(fmin((float2)(out.z, in.z), 1.0f));
  float azimuth = fmax(dot(normalize(out.xy), normalize(in.xy)), 0.0f);
  return (a + b * azimuth * sin(fmax(angles.x, angles.y)) * tan(fmin(angles.x, angles.y))) / PI;
}

float sheen(float3 out, float3 in, float roughness) {
  float sine = safe_sqrt(1 - square(normalize(out + in).z));
  float fibres = (2 + 1 / roughness) * powr(sine, 1 / roughness) / (2 * PI);
  return fibres / (4 * (out.z + in.z - out.z * in.z));
}

// How often a direction is drawn from the glossy lobe.
float glossy_share(Surface surface) {
  switch (surface.model) {
  case METAL:
    return 1;
  case COATED:
  case NACRE:
    return 0.3f;
  default:
    return 0;
  }
}

// The light that goes from `in` to `out`, the cosine included; `w` is the density of `in`.
float4 evaluate(Surface surface, float3 out, float3 in) {
  if (out.z < EPSILON || in.z < EPSILON || surface.model == DIELECTRIC)
    return 0;
  float3 colour = convert_float3(surface.colour), value;
  float alpha = surface.roughness, cosine = dot(out, normalize(out + in));
  float shine = glossy(out, in, alpha);
  switch (surface.model) {
  case ROUGH_DIFFUSE:
    value = colour * rough_diffuse(out, in, alpha);
    break;
  case METAL:
    value = gold_fresnel(cosine) * shine;
    break;
  case COATED:
    value = mix(colour / PI, (float3)shine, dielectric_fresnel(cosine, GLASS_INDEX));
    break;
  case NACRE:
    value = mix(colour / PI, (float3)shine, film_fresnel(cosine, 420));
    break;
  default:
    value = colour / PI + 0.3f * sheen(out, in, alpha);
  }
  float density = mix(in.z / PI, glossy_density(out, in, alpha), glossy_share(surface));
  return (float4)(value * in.z, density);
}

float3 through_glass(float3 out, bool entering, Random *random) {
  float eta = entering ? GLASS_INDEX : 1 / GLASS_INDEX;
  if (next_float(random) < dielectric_fresnel(out.z, eta))
    return (float3)(-out.xy, out.z);
  return (float3)(-out.xy / eta, -safe_sqrt(1 - (1 - square(out.z)) / square(eta)));
}

float3 draw_direction(Surface surface, float3 out, Random *random) {
  float2 u = next_pair(random);
  if (next_float(random) < glossy_share(surface))
    return mirrored(out, facet_normal(u, surface.roughness));
  return cosine_weighted(u);
}

