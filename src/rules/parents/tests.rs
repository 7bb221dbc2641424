mod applications;
mod olm;
mod others;
mod owned;

mod sets;
