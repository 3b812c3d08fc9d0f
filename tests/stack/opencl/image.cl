constant sampler_t LINEAR =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// Odd pixels are copied. Even ones are sampled halfway to their right neighbours.
kernel void blend(read_only image2d_t in, write_only image2d_t out) {
  int i = get_global_id(0), side = get_image_width(in);
  int2 at = (int2)(i % side, i / side);
  if (i % 2)
    write_imagef(out, at, read_imagef(in, at));
  else
    write_imagef(out, at, read_imagef(in, LINEAR, convert_float2(at) + (float2)(1, 0.5f)));
}
