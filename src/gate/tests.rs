mod clock;
mod orders;
mod placeholder;
mod rollouts;
mod siblings;
mod succession;
