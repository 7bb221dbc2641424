mod clock;
mod olm;
mod orders;
mod placeholder;
mod rollouts;
mod siblings;
mod succession;
