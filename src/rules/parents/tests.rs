mod applications;
mod olm;
mod others;
mod owned;
mod rollouts;
mod sets;
