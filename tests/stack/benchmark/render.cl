// A path tracer with lamps sampled directly, thin fog, a lens, and a filter across a work-group.
// Its source is sampling.cl, shapes.cl, textures.cl, materials.cl and this file, in that order.

#define SAMPLES 2
#define BOUNCES 4
#define GROUP 32
#define FOG_DENSITY 0.015f
#define FOG_FORWARDNESS 0.6f
#define FOG_DEPTH 12.0f

typedef struct {
  float3 position;
  Frame frame;
  float half_width, focus, aperture;
} Camera;

Camera look_at(float3 from, float3 to, float degrees_wide) {
  float3 forward = normalize(to - from);
  float3 right = normalize(cross(forward, (float3)(0, 1, 0)));
  Frame frame = {right, cross(right, forward), forward};
  return (Camera){from, frame, tan(radians(degrees_wide) / 2), distance(from, to), 0.04f};
}

// `film` runs from -1 to 1 both ways.
Ray camera_ray(Camera camera, float2 film, Random *random) {
  float2 distorted = film * (1 + 0.03f * dot(film, film));
  float3 target = (float3)(distorted * camera.half_width, 1) * camera.focus;
  float3 lens = (float3)(camera.aperture * in_disc(next_pair(random)), 0);
  float3 direction = out_of(camera.frame, normalize(target - lens));
  return (Ray){camera.position + out_of(camera.frame, lens), direction};
}

// The cosine of half the angle that a lamp fills.
float lamp_cosine(int lamp, float3 from) {
  float3 offset = SCENE[lamp].a - from;
  return safe_sqrt(1 - square(SCENE[lamp].radius) / dot(offset, offset));
}

float lamp_density(int lamp, float3 from) {
  return cone_density(lamp_cosine(lamp, from)) / LAMPS;
}

typedef struct {
  float3 direction, light;
  float density;
} LampSample;

LampSample draw_lamp(float3 from, Random *random) {
  int lamp = next_below(random, LAMPS);
  Frame frame = frame_around(normalize(SCENE[lamp].a - from));
  float3 direction = out_of(frame, in_cone(next_pair(random), lamp_cosine(lamp, from)));
  LampSample sample = {direction, (float3)0, lamp_density(lamp, from)};
  Hit hit = meet_scene((Ray){from, direction}, FAR);
  if (hit.shape == lamp)
    sample.light = emitted(SCENE[lamp].material) * exp(-FOG_DENSITY * hit.t);
  return sample;
}

typedef struct {
  Ray ray;
  float3 light, throughput;
  // Of the last direction drawn; 0 after the camera or glass, where no lamp was sampled.
  float density;
  bool in_glass;
} Path;

void add_lamp(Path *path, LampSample lamp, float4 scattered) {
  float weight = power_heuristic(lamp.density, scattered.w) / lamp.density;
  path->light += path->throughput * scattered.xyz * lamp.light * weight;
}

void scatter_in_fog(Path *path, float3 point, LampSample lamp, Random *random) {
  float3 ahead = path->ray.direction;
  add_lamp(path, lamp, (float4)phase(dot(ahead, lamp.direction), FOG_FORWARDNESS));
  float3 turned = phase_direction(next_pair(random), FOG_FORWARDNESS);
  path->density = phase(turned.z, FOG_FORWARDNESS);
  path->ray = (Ray){point, out_of(frame_around(ahead), turned)};
}

void scatter_on(Path *path, float3 point, Surface surface, LampSample lamp, Random *random) {
  float3 back = -path->ray.direction;
  bool from_outside = dot(back, surface.normal) > 0;
  Frame frame = frame_around(from_outside ? surface.normal : -surface.normal);
  float3 out = into(frame, back), in;
  if (surface.model == DIELECTRIC) {
    in = through_glass(out, from_outside, random);
    path->in_glass = from_outside == (in.z < 0);
    path->density = 0;
  } else {
    add_lamp(path, lamp, evaluate(surface, out, into(frame, lamp.direction)));
    in = draw_direction(surface, out, random);
    float4 scattered = evaluate(surface, out, in);
    path->throughput *= scattered.w > 0 ? scattered.xyz / scattered.w : (float3)0;
    path->density = scattered.w;
  }
  path->ray = (Ray){point, normalize(out_of(frame, in))};
}

// Russian roulette.
bool survives(Path *path, int bounce, Random *random) {
  float chance = fmin(largest(path->throughput), 1.0f);
  if (bounce < 1)
    return chance > 0;
  if (next_float(random) >= chance)
    return false;
  path->throughput /= chance;
  return true;
}

float3 trace(Ray ray, read_only image2d_t sky, read_only image2d_t albedo,
             global const half *bumps, Random *random) {
  Path path = {.ray = ray, .throughput = (float3)1};
  for (int bounce = 0; bounce < BOUNCES; bounce++) {
    Hit hit = meet_scene(path.ray, FAR);
    float flight = -log1p(-next_float(random)) / FOG_DENSITY;
    bool in_fog = !path.in_glass && flight < fmin(hit.t, FOG_DEPTH);
    if (!in_fog && hit.shape < 0)
      return path.light + path.throughput * sky_light(sky, path.ray.direction);
    if (!in_fog && hit.shape < LAMPS) {
      float other = lamp_density(hit.shape, path.ray.origin);
      float weight = path.density > 0 ? power_heuristic(path.density, other) : 1;
      return path.light + path.throughput * emitted(SCENE[hit.shape].material) * weight;
    }
    if (path.in_glass)
      path.throughput *= exp(-hit.t * (float3)(0.4f, 0.1f, 0.3f));

    float3 point = along(path.ray, in_fog ? flight : hit.t);
    LampSample lamp = draw_lamp(point, random);
    if (in_fog) {
      scatter_in_fog(&path, point, lamp, random);
    } else {
      describe(&hit, path.ray);
      scatter_on(&path, point, surface_at(hit, point, albedo, bumps), lamp, random);
    }
    if (!survives(&path, bounce, random))
      break;
  }
  return path.light;
}

// Drops what is not a number, and dims the rare bright samples.
float3 tamed(float3 light) {
  if (!all(isfinite(light)))
    return 0;
  float brightness = luminance(light);
  return brightness > 8 ? light * (8 / brightness) : light;
}

// Smooths a pixel with those neighbours in its row that are about as bright.
half3 denoised(local const half3 *row, int own) {
  half3 centre = row[own], sum = 0;
  half total = 0;
  for (int other = max(own - 2, 0); other <= min(own + 2, GROUP - 1); other++) {
    float3 difference = convert_float3(row[other] - centre);
    half weight = exp2(-square(other - own) - 4 * dot(difference, difference));
    if (weight > 0.01h) {
      sum += weight * row[other];
      total += weight;
    }
  }
  return sum / total;
}

// Glare from the whole row: its mean, summed as a tree.
half3 glare(local half3 *row, int own) {
  for (int stride = GROUP / 2; stride; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < stride)
      row[own] += row[own + stride];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return row[0] / (half)GROUP;
}

float3 tone_mapped(float3 light, float2 film) {
  float vignette = 1 / square(1 + 0.15f * dot(film, film));
  return tanh(light * vignette);
}

float3 srgb(float3 linear) {
  float3 curved = 1.055f * pow(fmax(linear, 0.0f), (float3)(1 / 2.4f)) - 0.055f;
  return select(curved, 12.92f * linear, linear < 0.0031308f);
}

kernel void render(read_only image2d_t sky, read_only image2d_t albedo, global const half *bumps,
                   write_only image2d_t picture) {
  local half3 row[GROUP];
  int side = get_image_width(picture), index = get_global_id(0), own = get_local_id(0);
  int2 pixel = (int2)(index % side, index / side);
  float2 centre = (convert_float2(pixel) + 0.5f) * 2 / side - 1;
  Camera camera = look_at((float3)(0.5f, 2.2f, 6), (float3)(0, 0.8f, 0), 50);
  Random random = seeded(index);
  float2 shift = next_pair(&random);

  float3 sum = 0;
  for (int sample = 0; sample < SAMPLES; sample++) {
    float2 u = halton(sample, shift);
    float2 film = centre + (float2)(tent(u.x), tent(u.y)) * 2 / side;
    Ray ray = camera_ray(camera, film * (float2)(1, -1), &random);
    sum += tamed(trace(ray, sky, albedo, bumps, &random));
  }

  row[own] = convert_half3(sum / SAMPLES);
  barrier(CLK_LOCAL_MEM_FENCE);
  half3 smooth = denoised(row, own);
  half3 light = mix(smooth, glare(row, own), 0.04h);
  write_imagef(picture, pixel, (float4)(srgb(tone_mapped(convert_float3(light), centre)), 1));
}
